-- +goose Up

-- A commit waits for a synchronous standby only if its transaction wrote WAL. Setting
-- this sequence does that without a row lock or a dead row. Its value has no meaning.
CREATE SEQUENCE replication_barrier;
