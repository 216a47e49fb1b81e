import type { TypedDocumentString } from "./generated";

/** The error code of a request that received no API response. The server never returns it. */
const networkErrorCode = "network_error";

export type Variables = Record<string, unknown>;

interface ResponseError {
  message: string;
  extensions?: Record<string, unknown>;
}

interface ResponseBody<D> {
  data?: D | null;
  errors?: ResponseError[];
}

/** An error returned by the API or, without responseError, a network error. */
export class ApiError extends Error {
  readonly code: string;
  /** The path of the invalid input field, such as `url` or `headers[0].name`. */
  readonly field: string | undefined;

  constructor(responseError?: ResponseError) {
    const message = responseError?.message ?? "The server cannot be reached. Check your connection and try again.";
    super(/^[a-z]+ /.test(message) ? message.charAt(0).toUpperCase() + message.slice(1) : message);
    const { code, field } = responseError?.extensions ?? {};
    this.code = typeof code === "string" ? code : responseError ? "internal" : networkErrorCode;
    this.field = typeof field === "string" ? field : undefined;
  }

  /** Whether the error is transient, so that the same request may succeed later. */
  get isRetryable(): boolean {
    return [networkErrorCode, "unavailable", "rate_limited"].includes(this.code);
  }
}

/**
 * Sends a request and returns the `data` of its response, or undefined for status 204. It throws an ApiError with the
 * first of `errors`, or a network error if the request fails or the body is not the API's, such as a proxy's error page.
 */
export async function sendRequest<D>(path: string, init: RequestInit): Promise<D | undefined> {
  let body: ResponseBody<D> | null;
  try {
    const response = await fetch(path, { ...init, headers: { "Content-Type": "application/json" } });
    if (response.status === 204) return undefined;
    body = (await response.json()) as ResponseBody<D> | null;
  } catch {
    throw new ApiError();
  }
  if (body?.errors?.length || !body?.data) throw new ApiError(body?.errors?.[0]);
  return body.data;
}

/** Executes a query or a mutation. Aborting signal cancels the request. */
export async function executeOperation<D, V extends Variables>(
  document: TypedDocumentString<D, V>,
  variables: V,
  signal?: AbortSignal,
): Promise<D> {
  const body = JSON.stringify({ query: document.toString(), variables });
  const data = await sendRequest<D>("/graphql", { method: "POST", body, signal });
  if (!data) throw new ApiError();
  return data;
}
