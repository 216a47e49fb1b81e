# Hookline with its own PostgreSQL and NATS. Generate the secrets once, and keep .env
# with your backups: the stored webhook secrets cannot be decrypted without it.
#
#   (umask 077; set -C; cat >.env) <<EOF
#   POSTGRES_PASSWORD=$(openssl rand -hex 24)
#   NATS_PASSWORD=$(openssl rand -hex 24)
#   HOOKLINE_OPERATOR_KEY=$(openssl rand -hex 32)
#   HOOKLINE_ENCRYPTION_KEY=$(openssl rand -base64 32)
#   EOF
#   docker compose up -d
#
# Any other HOOKLINE_ setting in .env is also passed to Hookline.
name: hookline

services:
  hookline:
    build: .
    env_file:
      - path: .env
        required: false
    environment:
      HOOKLINE_DATABASE_URL: postgres://hookline:${POSTGRES_PASSWORD:?see the top of compose.yaml}@postgres/hookline?sslmode=disable
      HOOKLINE_NATS_URL: nats://hookline:${NATS_PASSWORD:?see the top of compose.yaml}@nats:4222
      HOOKLINE_OPERATOR_KEY: ${HOOKLINE_OPERATOR_KEY:?see the top of compose.yaml}
      HOOKLINE_ENCRYPTION_KEY: ${HOOKLINE_ENCRYPTION_KEY:?see the top of compose.yaml}
      HOOKLINE_PUBLIC_URL: ${HOOKLINE_PUBLIC_URL:-http://localhost:8080}
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      postgres:
        condition: service_healthy
      nats:
        condition: service_started
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 60s
    restart: unless-stopped

  postgres:
    image: postgres:17
    command: postgres -c shared_buffers=256MB -c max_wal_size=2GB -c jit=off -c default_toast_compression=lz4
    environment:
      POSTGRES_USER: hookline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see the top of compose.yaml}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    healthcheck:
      # Use TCP: during initialization, the image runs a temporary server on the Unix socket.
      test: pg_isready --host 127.0.0.1 --username hookline
      interval: 2s
      retries: 60
    stop_grace_period: 60s
    restart: unless-stopped

  # No volume: NATS only buffers what PostgreSQL already stores.
  nats:
    image: nats:2-alpine
    command: --jetstream --config /etc/nats/hookline.conf
    configs:
      - source: nats
        target: /etc/nats/hookline.conf
    restart: unless-stopped

configs:
  # The password is in a file because command-line arguments are visible to every user of the host.
  nats:
    content: |
      authorization { user: hookline, password: "${NATS_PASSWORD:?see the top of compose.yaml}" }

volumes:
  postgres:
