import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  useMutation,
  useQuery,
  type UseMutationResult,
  type UseQueryResult,
} from "@tanstack/react-query";
import { executeOperation, type ApiError, type Variables } from "./client";
import type { TypedDocumentString } from "./generated";

declare module "@tanstack/react-query" {
  interface Register {
    defaultError: ApiError;
  }
}

export type QueryResult<D> = UseQueryResult<D, ApiError>;

export const sessionQueryKey = ["Session"];

/** Caches query results and deduplicates concurrent requests with the same key. Any mutation invalidates all results. */
export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onError: (error) => {
      if (error.code === "auth.required") revalidateSession();
    },
  }),
  mutationCache: new MutationCache({ onSettled: () => void queryClient.invalidateQueries() }),
  defaultOptions: {
    // Ignore the browser's offline status: the server may be on localhost.
    queries: {
      networkMode: "always",
      retry: (failureCount, error) => error.isRetryable && failureCount < 1,
      gcTime: 60_000,
    },
    mutations: { networkMode: "always", gcTime: 0 },
  },
});

/** Refetches the session, to detect its expiry or revocation. Concurrent calls share one request. */
export function revalidateSession(): void {
  void queryClient.invalidateQueries({ queryKey: sessionQueryKey }, { cancelRefetch: false });
}

interface QueryOptions {
  /** The polling interval, for changes that no subscription reports. */
  refetchIntervalMs?: number;
  /** Disables refetching once there is a result. */
  frozen?: boolean;
  /** Returns the previous result while the result for new variables loads. */
  keepPreviousResult?: boolean;
}

/** Runs a query while the component is mounted. A request is aborted when no component needs its result any more. */
export function useApiQuery<D, V extends Variables>(
  document: TypedDocumentString<D, V>,
  variables: V,
  { refetchIntervalMs, frozen = false, keepPreviousResult = false }: QueryOptions = {},
): QueryResult<D> {
  return useQuery({
    queryKey: [document.toString(), variables],
    queryFn: ({ signal }) => executeOperation(document, variables, signal),
    enabled: ({ state }) => !frozen || state.data === undefined,
    refetchInterval: refetchIntervalMs,
    placeholderData: keepPreviousResult ? keepPreviousData : undefined,
  });
}

/** Returns a mutation. onSuccess is called even after the component unmounts, so that a returned secret is not lost. */
export function useApiMutation<D, V extends Variables>(
  document: TypedDocumentString<D, V>,
  onSuccess: (data: D) => void,
  onError?: (error: ApiError) => void,
): UseMutationResult<D, ApiError, V> {
  return useMutation({
    mutationFn: (variables: V) => executeOperation(document, variables),
    onSuccess: (data) => onSuccess(data),
    onError: (error) => onError?.(error),
  });
}
