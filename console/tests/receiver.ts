import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

interface ReceivedRequest {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface StubResponse {
  status: number;
  body?: string;
  headers?: Record<string, string>;
}

/** An HTTP receiver on loopback. It responds with 200 unless `responses` has an entry for the path. */
export class Receiver {
  readonly requests: ReceivedRequest[] = [];
  readonly responses = new Map<string, StubResponse>();

  private server = createServer(async (request, response) => {
    const path = request.url ?? "";
    this.requests.push({ path, headers: request.headers, body: await text(request) });
    const { status, body, headers } = this.responses.get(path) ?? { status: 200, body: "thank you" };
    response.writeHead(status, headers).end(body);
  });

  async start() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
  }

  stop() {
    this.server.close().closeAllConnections();
  }

  getUrl(path: string) {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}${path}`;
  }

  /** Returns the event IDs received at path, in order. */
  getEventIds(path: string) {
    return this.requests.filter((request) => request.path === path).map(({ headers }) => headers["webhook-id"]);
  }

  isLastRequestSignedWith(secret: string) {
    const lastRequest = this.requests.at(-1);
    if (!lastRequest) return false;
    const { headers, body } = lastRequest;
    const signature = createHmac("sha256", Buffer.from(secret.replace("whsec_", ""), "base64"))
      .update(`${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`)
      .digest("base64");
    return String(headers["webhook-signature"]).split(" ").includes(`v1,${signature}`);
  }
}
