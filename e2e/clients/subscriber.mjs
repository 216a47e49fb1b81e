// Code shared by the subscription clients. Usage:
//
//   node CLIENT.mjs URL TOKEN ORGANIZATION [COUNT] [AFTER]
//
// with the http:// URL of /graphql. It subscribes to `events`, from the cursor
// AFTER if one is given, and prints one JSON line for each of these events:
//
//   {"type":"connected"}                     the server accepted the credential
//   {"type":"next","result":{"data":…}}      a result
//   {"type":"error","errors":[{…}]}          terminated with GraphQL errors; exit status 1
//   {"type":"closed","code":…,"reason":…}    closed by the transport; exit status 1
//   {"type":"complete"}                      completed, or COUNT results were received
//
// A WebSocket reports "connected" before the subscription starts. Pass AFTER so
// that an event published immediately afterwards is not missed.

const [endpoint, token, organizationId, count, after] = process.argv.slice(2);

/** @type {string} */
export const url = endpoint;
/** @type {string} */
export const socketUrl = endpoint.replace(/^http/, "ws");
/** @type {{Authorization: string}} */
export const credentials = { Authorization: `Bearer ${token}` };

export const subscription = {
  query: `subscription ($organizationId: ID, $after: String) {
    events(organizationId: $organizationId, after: $after) { cursor node { id type data } }
  }`,
  variables: { organizationId: organizationId || null, after: after || null },
};

let remainingResults = Number(count) || Infinity;
let exiting = false;

/** @param {object} line */
export function printLine(line) {
  if (!exiting) console.log(JSON.stringify(line));
}

/**
 * @param {object} line
 * @param {number} exitCode
 */
function printAndExit(line, exitCode) {
  printLine(line);
  exiting = true;
  process.stdout.write("", () => process.exit(exitCode));
}

export const sink = {
  /** @param {import("graphql").FormattedExecutionResult} result */
  next(result) {
    if (result.errors && result.data === undefined) return sink.error(result.errors);
    printLine({ type: "next", result });
    if (--remainingResults === 0) sink.complete();
  },
  /** @param {any} error GraphQL errors, a CloseEvent, or the client's own error. */
  error(error) {
    if (Array.isArray(error) || error.extensions) return printAndExit({ type: "error", errors: [error].flat() }, 1);
    printAndExit({ type: "closed", code: error.code ?? error.response?.status, reason: error.reason ?? error.message }, 1);
  },
  complete() {
    printAndExit({ type: "complete" }, 0);
  },
};
