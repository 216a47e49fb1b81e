// Runs the GraphQL over HTTP audit of the npm package graphql-http:
//
//   node audit.mjs URL [TOKEN]
//
// It prints {"id","name","status","reason"} for each check, and exits with
// status 1 if any reports an error or a warning.
import { auditServer } from "graphql-http";

const [url, token] = process.argv.slice(2);

/** @type {typeof fetch} */
const fetchFn = (input, init) =>
  fetch(input, { ...init, headers: { ...init?.headers, ...(token && { Authorization: `Bearer ${token}` }) } });

for (const { id, name, status, reason } of await auditServer({ url, fetchFn })) {
  console.log(JSON.stringify({ id, name, status, reason }));
  if (status === "error" || status === "warn") process.exitCode = 1;
}
