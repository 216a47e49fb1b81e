// Subscribes with the npm package graphql-sse. See subscriber.mjs for the usage.
import { createClient } from "graphql-sse";
import { credentials, printLine, sink, subscription, url } from "./subscriber.mjs";

createClient({
  url,
  headers: credentials,
  retryAttempts: 0,
  on: { connected: () => printLine({ type: "connected" }) },
}).subscribe(subscription, sink);
