// Subscribes with the npm package subscriptions-transport-ws. See subscriber.mjs for the usage.
import { SubscriptionClient } from "subscriptions-transport-ws";
import { credentials, printLine, sink, socketUrl, subscription } from "./subscriber.mjs";

const client = new SubscriptionClient(socketUrl, {
  connectionParams: credentials,
  connectionCallback: (error) => (error ? sink.error(error) : printLine({ type: "connected" })),
});
client.onDisconnected(() => sink.error({ reason: "disconnected" }));
client.request(subscription).subscribe(sink);
