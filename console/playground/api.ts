import { createTransport, type Transport, type TransportResponse } from "@graphiql/toolkit";
import { createClient } from "graphql-ws";

/** If key is empty, the browser authenticates with the console's session cookie, if any. */
function buildAuthHeaders(key: string): Record<string, string> {
  return key ? { Authorization: `Bearer ${key}` } : {};
}

/** Returns a transport that authenticates with key, and uses organizationId as the default for that variable. */
export function createApiTransport(key: string, organizationId?: string): Transport {
  const endpoint = { url: "/graphql", method: "POST", supportedMethods: ["POST"] } satisfies Partial<Transport>;
  return {
    ...endpoint,
    send: (request) =>
      createTransport({
        ...endpoint,
        headers: buildAuthHeaders(key),
        enableIncrementalDelivery: false,
        // One client per request, because a WebSocket sends the editor's headers only when it connects.
        subscriptionClient: createClient({
          url: `${location.origin.replace(/^http/, "ws")}/graphql`,
          connectionParams: { ...buildAuthHeaders(key), ...request.headers },
        }),
      }).send({ ...request, variables: { organizationId, ...request.variables } }),
  };
}

export interface Viewer {
  name: string;
  organization: { name: string } | null;
}

interface ViewerResponse {
  data?: { viewer: Viewer } | null;
  errors?: { message: string; extensions?: { code?: string } }[];
}

/** Returns the viewer that key authenticates, or an error message. */
export async function fetchViewer(key: string): Promise<Viewer | string> {
  if (/[^!-~]/.test(key)) return "That is not a key: it has spaces or special characters.";
  const response = await createApiTransport(key).send({ query: "{ viewer { name organization { name } } }" });
  const body = (response as TransportResponse).body as ViewerResponse;
  const error = body.errors?.[0];
  if (!key && error?.extensions?.code === "auth.required") return "Paste a key, or sign in to the console.";
  return body.data?.viewer ?? error?.message ?? "";
}
