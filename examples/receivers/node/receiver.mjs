// A webhook receiver that needs only Node.js:
//
//   WEBHOOK_SECRET=whsec_… node examples/receivers/node/receiver.mjs
//
// PORT defaults to 9000, and WEBHOOK_HEADER_PREFIX to X-Hookline.
// @ts-check
import { createHmac, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";

/** @typedef {{ id: string, type?: string, event?: string, data?: unknown, events?: Envelope[] }} Envelope */
/** @typedef {import("node:http").IncomingHttpHeaders} Headers */

const TOLERANCE_SECONDS = 5 * 60; // how long a captured request can be replayed
const MAX_BODY_BYTES = 4 << 20;
const MAX_SEEN = 100_000;

const secret = (process.env.WEBHOOK_SECRET ?? "").trim();
if (!/^whsec_[A-Za-z0-9+/]+=*$/.test(secret)) {
  console.error("set WEBHOOK_SECRET to the webhook's secret, which starts with whsec_");
  process.exit(1);
}
const key = Buffer.from(secret.slice("whsec_".length), "base64");
const prefixedHeader = `${process.env.WEBHOOK_HEADER_PREFIX || "X-Hookline"}-Signature`;

/**
 * Checks Standard Webhooks: "v1,<base64> v1,<base64>".
 * @type {(headers: Headers, body: Buffer) => boolean}
 */
function verifyStandardSignature(headers, body) {
  const timestamp = String(headers["webhook-timestamp"]);
  const digest = createHmac("sha256", key).update(`${headers["webhook-id"]}.${timestamp}.`).update(body).digest("base64");
  return isRecent(timestamp) && containsSignature(String(headers["webhook-signature"]).split(" "), `v1,${digest}`);
}

/**
 * Checks "t=<seconds>,v1=<hex>,v1=<hex>".
 * @type {(headers: Headers, body: Buffer) => boolean}
 */
function verifyPrefixedSignature(headers, body) {
  const [first = "", ...signatures] = String(headers[prefixedHeader.toLowerCase()]).split(",");
  const timestamp = first.replace(/^t=/, "");
  const digest = createHmac("sha256", secret).update(`${timestamp}.`).update(body).digest("hex");
  return isRecent(timestamp) && containsSignature(signatures, `v1=${digest}`);
}

/** @type {(timestamp: string) => boolean} */
function isRecent(timestamp) {
  return Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS;
}

/**
 * Compares in constant time. While a secret is being rotated there are two signatures.
 * @type {(signatures: string[], expected: string) => boolean}
 */
function containsSignature(signatures, expected) {
  const expectedBytes = Buffer.from(expected);
  return signatures.map((s) => Buffer.from(s)).some((s) => s.length === expectedBytes.length && timingSafeEqual(s, expectedBytes));
}

/**
 * A real receiver keeps the IDs in its database, under a unique index.
 * @type {Set<string>}
 */
const seen = new Set();

/**
 * This is where a real receiver stores the event, deferring slow work until after the response.
 * @type {(envelope: Envelope) => void}
 */
function storeEvent({ id, type, event }) {
  console.log(seen.has(id) ? "repeat" : "verified", type ?? event, id); // camel_case calls the type "event"
  seen.add(id);
  if (seen.size > MAX_SEEN) {
    const [oldest = ""] = seen;
    seen.delete(oldest);
  }
}

/**
 * Returns the status to respond with, and the reason for a rejection.
 * @type {(request: import("node:http").IncomingMessage) => Promise<[number, string?]>}
 */
async function handleRequest(request) {
  if (request.method !== "POST") return [405, "the method must be POST"];
  if (!(Number(request.headers["content-length"]) <= MAX_BODY_BYTES)) return [413, "the body is too large, or has no Content-Length"];

  // The signatures cover these exact bytes, so check them before parsing.
  const body = Buffer.concat(await request.toArray());
  // Either signature is enough. Both are checked here, to show both.
  if (!verifyStandardSignature(request.headers, body)) return [401, "webhook-signature is invalid, missing or expired"];
  if (!verifyPrefixedSignature(request.headers, body)) return [401, `${prefixedHeader} is invalid, missing or expired`];

  /** @type {Envelope} */
  const envelope = JSON.parse(body.toString());
  (envelope.type === "webhook.batch" ? (envelope.events ?? []) : [envelope]).forEach(storeEvent);
  return [204];
}

const server = createServer(async (request, response) => {
  const [status, reason] = await handleRequest(request).catch(() => /** @type {const} */ ([400, "the body is truncated, or not JSON"]));
  if (reason) console.log("rejected:", reason);
  response.writeHead(status).end(reason);
});
server.on("error", (error) => {
  console.error(`${error.message}; choose another port with PORT`);
  process.exit(1);
});
server.listen(Number(process.env.PORT || 9000), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`The receiver is listening on http://127.0.0.1:${port}`);
});
