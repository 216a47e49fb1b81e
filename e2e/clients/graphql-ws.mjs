// Subscribes with the npm package graphql-ws. See subscriber.mjs for the usage.
import { createClient } from "graphql-ws";
import { credentials, printLine, sink, socketUrl, subscription } from "./subscriber.mjs";

createClient({
  url: socketUrl,
  connectionParams: credentials,
  retryAttempts: 0,
  on: { connected: () => printLine({ type: "connected" }) },
}).subscribe(subscription, sink);
