// Writes this directory's fixture files with a format 1 binary. See ../README.md.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import net from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const [binary, databaseURL] = process.argv.slice(2);
if (!databaseURL) throw new Error("usage: node generate.mjs BINARY EMPTY_DATABASE_URL");

// The keys of e2e/harness.
const operatorKey = "an-operator-key-that-is-only-for-tests";
const encryptionKey = "YW4gZW5jcnlwdGlvbiBrZXkgb25seSBmb3IgdGVzdHM=";
const distantExpiry = "2126-01-01T00:00:00Z";
using tempDirectory = mkdtempDisposableSync(join(tmpdir(), "hookline-fixture-"));

async function listen(server) {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `127.0.0.1:${server.address().port}`;
}

async function waitUntil(description, condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(50)) {
    if (Date.now() > deadline) throw new Error(`timed out waiting until ${description}`);
  }
}

let statusByWebhook = {};
let requestsByWebhook = {};
const receiverAddress = await listen(
  http.createServer(async (request, response) => {
    const name = request.url.slice(1);
    (requestsByWebhook[name] ??= []).push({
      deliveryId: request.headers["x-acme-delivery"],
      attempt: request.headers["x-acme-attempt"],
      body: await text(request),
    });
    response.writeHead(statusByWebhook[name] ?? 200).end(`response of ${name}`);
  }),
);
// `hookline api` requires a NATS URL, but works while NATS is down.
const natsAddress = await listen(net.createServer((socket) => socket.destroy()));

let server, serverURL;
process.on("exit", () => server?.kill("SIGKILL"));

async function startServer(...args) {
  server = spawn(binary, args, {
    stdio: ["ignore", "pipe", "pipe"],
    env: {
      HOOKLINE_DATABASE_URL: databaseURL,
      HOOKLINE_DATA_DIR: tempDirectory.path,
      HOOKLINE_OPERATOR_KEY: operatorKey,
      HOOKLINE_ENCRYPTION_KEY: encryptionKey,
      HOOKLINE_LISTEN: "127.0.0.1:0",
      HOOKLINE_ALLOWED_NETWORKS: "127.0.0.0/8",
    },
  });
  let output = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (chunk) => (output += chunk));
  await waitUntil("the server listens", () => {
    if (server.exitCode !== null) throw new Error(output);
    return (serverURL = /is listening on (\S+)\n/.exec(output)?.[1]);
  });
}

async function stopServer(signal) {
  server.kill(signal);
  await once(server, "exit");
}

async function execute(query, variables = {}, { token, cookie } = { token: operatorKey }) {
  const headers = token ? { authorization: `Bearer ${token}` } : { cookie, origin: serverURL };
  const response = await fetch(`${serverURL}/graphql`, {
    method: "POST",
    headers: { ...headers, "content-type": "application/json" },
    body: JSON.stringify({ query, variables }),
  });
  const { data, errors } = await response.json();
  if (errors) throw new Error(`${query}: ${errors[0].message}`);
  return Object.values(data)[0];
}

const runSQL = (sql) => execFileSync("psql", ["-XAtc", sql, databaseURL], { encoding: "utf8" }).trim();

function writePolicy(extraCatalog) {
  const path = join(tempDirectory.path, "policy.yaml");
  writeFileSync(path, readFileSync(join(import.meta.dirname, "policy.yaml"), "utf8") + extraCatalog);
  return path;
}

const publishQuery = "mutation($in: EventInput!) { publishEvent(input: $in) { id cursor recordedAt } }";
const buildOrder = (n) => ({
  organizationId: "acme",
  type: "order.paid",
  data: { n, customer: "Zoë <zoe@example.com>", margin: 3 },
  object: { type: "order", id: `${n}` },
  collection: "europe",
  tags: ["vip"],
  dataClass: "internal",
  idempotencyKey: `order-${n}`,
});
const publishOrder = (n) => execute(publishQuery, { in: buildOrder(n) });

const webhooks = {};
async function createWebhook(name, fields = {}) {
  const { webhook, secret } = await execute(
    "mutation($in: CreateWebhookInput!) { createWebhook(input: $in) { webhook { id } secret } }",
    { in: { organizationId: "acme", name, url: `http://${receiverAddress}/${name}`, eventTypes: ["order.*"], ...fields } },
  );
  webhooks[name] = { id: webhook.id, secrets: [secret] };
}
const pauseWebhook = (name) => execute(`mutation { updateWebhook(id: "${webhooks[name].id}", input: {status: PAUSED}) { id } }`);
const getLastDeliveryID = async (name) =>
  (await execute(`{ deliveries(webhookId: "${webhooks[name].id}", filter: {eventTypes: ["order.paid"]}) { nodes { id } } }`)).nodes[0].id;
const waitForDeliveries = (count) =>
  waitUntil(`${count} deliveries are stored`, () => runSQL("SELECT count(*) FROM deliveries") === `${count}`);

// 1. Publish a type that the second policy retires.
await startServer("serve", "--policy", writePolicy("  user.created: {min_role: admin}\n"));
await execute(`mutation { createOrganization(input: {id: "acme", name: "Acme", plan: "pro", adminEmails: ["ops@example.com"]}) { id } }`);
await execute(`mutation { createOrganization(input: {id: "deleted", name: "Deleted"}) { id } }`);
await execute(publishQuery, { in: { organizationId: "acme", type: "user.created", data: { name: "Zoë" } } });
await execute(publishQuery, { in: { ...buildOrder(1), organizationId: "deleted" } });
await stopServer("SIGTERM");

// 2. Deliver orders 1 to 3, in two different minutes so that a stats bucket closes.
await startServer("serve", "--policy", writePolicy(""));
await createWebhook("healthy", {
  url: `http://user:password@${receiverAddress}/healthy`,
  headers: [{ name: "X-Tenant-Token", value: "encrypted header value" }],
});
await createWebhook("filtered", {
  condition: "data.n != 2",
  collections: ["europe"],
  tags: ["vip"],
  access: { role: "EDITOR", dataProfile: "staff", collections: ["europe"] },
  payloadMode: "THIN",
  batchSize: 10,
});
for (const name of ["retrying", "paused", "manual-retry", "skip", "replay", "gone", "deleted"]) await createWebhook(name);
await publishOrder(1);
await waitForDeliveries(9);
await sleep(60_100 - (Date.now() % 60_000));
const secondOrder = await publishOrder(2);
await waitForDeliveries(17);
await execute(`mutation { testWebhook(id: "${webhooks.healthy.id}") { id } }`);
await pauseWebhook("paused");
statusByWebhook = { retrying: 500, "manual-retry": 500, skip: 500, gone: 410 };
const thirdOrder = await publishOrder(3);
await waitForDeliveries(26);
await waitUntil("the alert is published", () => runSQL("SELECT count(*) FROM alerts") === "0");
await stopServer("SIGKILL"); // Leaves the leases in the database.

// 3. With no dispatcher, everything below stays queued.
await startServer("api", "--nats-url", `nats://${natsAddress}`);
await publishOrder(4);
await publishOrder(5);
await pauseWebhook("manual-retry");
await execute(`mutation { redeliver(deliveryId: "${await getLastDeliveryID("manual-retry")}") { id } }`);
await execute(`mutation { redeliver(deliveryId: "${await getLastDeliveryID("healthy")}") { id } }`);
await execute(`mutation { skipDelivery(deliveryId: "${await getLastDeliveryID("skip")}") { id } }`);
await execute(`mutation { replayEvents(webhookId: "${webhooks.replay.id}", since: "${thirdOrder.recordedAt}") { id } }`);
webhooks.healthy.secrets.push((await execute(`mutation { rotateWebhookSecret(id: "${webhooks.healthy.id}") { secret } }`)).secret);
await execute(`mutation { deleteWebhook(id: "${webhooks.deleted.id}") }`);
await execute(`mutation { deleteOrganization(id: "deleted") }`);
delete webhooks.deleted;

const createKey = (fields) => execute(`mutation { createApiKey(input: {${fields}}) { token } }`);
const readerKey = await createKey(`organizationId: "acme", name: "reader", scopes: [EVENTS_READ], expiresAt: "${distantExpiry}",
  access: {role: VIEWER, dataProfile: "staff", collections: ["europe"]}`);
const publisherKey = await createKey(`allOrganizations: true, name: "publisher", scopes: [EVENTS_PUBLISH]`);
const link = await execute(`mutation { createConsoleLink(input: {organizationId: "acme", userName: "Zoë"}) { url } }`);
const sessionResponse = await fetch(`${serverURL}/console/session`, {
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify({ token: link.url.split("#token=")[1] }),
});
const session = { cookie: sessionResponse.headers.getSetCookie()[0].split(";")[0] };

// The API cannot set these two expiries this far ahead.
runSQL(`UPDATE webhooks SET previous_secret_expires_at = '${distantExpiry}' WHERE previous_secret_expires_at IS NOT NULL;
  UPDATE credentials SET expires_at = '${distantExpiry}' WHERE kind = 'session'`);

// 4. Record the API's responses, and dump the database.
const operator = { token: operatorKey };
const access = "access { role dataProfile collections }";
const viewerQuery = `{ viewer { name operator session organization { id } ${access} scopes } }`;
const eventsQuery = `query($after: String) { events(organizationId: "acme", after: $after) { pageInfo { endCursor } nodes {
  id type apiVersion createdAt recordedAt object { type id } collection tags data cursor envelope deliveries { id } } } }`;
const deliveriesQuery = `query($id: ID!, $after: String) { deliveries(webhookId: $id, after: $after) { edges { cursor node {
  id kind eventId eventType note sequence status requestBody nextAttemptAt createdAt
  attempts { number url startedAt durationMs responseStatus responseExcerpt error errorMessage } } } } }`;
const logCursor = (await execute(deliveriesQuery, { id: webhooks.healthy.id })).edges[1].cursor;
const calls = [
  ["policy", operator, "{ policy { apiVersion headerPrefix sessionsOnly managersOnlyFeed plans dataProfiles } }"],
  ["catalog", operator, `{ eventTypes(organizationId: "acme") { name minRole deprecated } }`],
  ["organizations", operator, "{ organizations { nodes { id name plan webhooksEnabled adminEmails createdAt } } }"],
  ["API keys", operator, `{ apiKeys(organizationId: "acme") { id name ${access} scopes createdAt expiresAt } }`],
  ["viewer of the API key", readerKey, viewerQuery],
  ["viewer of the session", session, viewerQuery],
  ["webhooks", session, `{ webhooks { id name url eventTypes collections tags condition ${access} payloadMode headerNames batchSize
    status statusReason consecutiveFailures previousSecretExpiresAt createdAt updatedAt backlog { count oldestAt blockedBy { id } } } }`],
  ["stats", session, `{ webhooks { name stats(since: "2020-01-01T00:00:00Z", buckets: 1) { succeeded failed p50Ms p95Ms } } }`],
  ["feed", operator, eventsQuery],
  ["feed after a saved cursor", readerKey, `query($after: String) { events(after: $after) { nodes { id cursor } } }`, { after: secondOrder.cursor }],
  ["repeated idempotency key", publisherKey, publishQuery, { in: buildOrder(2) }],
  ["log after a saved cursor", operator, deliveriesQuery, { id: webhooks.healthy.id, after: logCursor }],
  ...Object.entries(webhooks).map(([name, { id }]) => [`log of ${name}`, operator, deliveriesQuery, { id }]),
];
const responses = [];
for (const [name, credential, query, variables] of calls) {
  const response = await execute(query, variables, credential);
  responses.push({ name, ...credential, query: query.replaceAll(/\s+/g, " "), variables, response });
}
await stopServer("SIGTERM");

// database/sql can run INSERT statements, but neither COPY data nor psql's backslash commands.
const dump = execFileSync("pg_dump", ["--inserts", "--no-owner", "--no-privileges", databaseURL], { encoding: "utf8" });
writeFileSync(join(import.meta.dirname, "format1.sql"), dump.replaceAll(/^(--|\\).*\n/gm, "").replaceAll(/\n{3,}/g, "\n\n").trim() + "\n");

// 5. Record what the same binary delivers from that state.
statusByWebhook = {};
requestsByWebhook = {};
await startServer("serve");
await execute(`mutation { resumeWebhook(id: "${webhooks.paused.id}") { id } }`);
await sleep(20_000); // Longer than the lease TTL and the first retry delay.
await stopServer("SIGTERM");
for (const [name, webhook] of Object.entries(webhooks)) webhook.requests = requestsByWebhook[name] ?? [];
writeFileSync(join(import.meta.dirname, "format1.json"), JSON.stringify({ receiverAddress, responses, webhooks }, null, 2) + "\n");
