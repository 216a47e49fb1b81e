// A subscription message only triggers a refetch. The server does all filtering, ordering and pagination, so the row
// count and the render rate are bounded at any message rate.
import { useEffect, useEffectEvent } from "react";
import type { Variables } from "./client";
import type { TypedDocumentString } from "./generated";
import { queryClient, revalidateSession } from "./queries";
import { retainSocket, sleep, socket } from "./socket";

const resubscribeDelayMs = 2_000;

/** Refetches every active instance of a query. */
export type Refetcher = () => void;

/**
 * Returns a throttled function that refetches document immediately, then at most once per intervalMs. Calls during the
 * interval coalesce into one trailing refetch, so the last change is never missed.
 */
export function createRefetcher<D, V>(document: TypedDocumentString<D, V>, intervalMs: number): Refetcher {
  const filter = { queryKey: [document.toString()] };
  let isRefetchPending = false;
  let isRunning = false;

  async function runRefetchLoop(): Promise<void> {
    isRunning = true;
    while (isRefetchPending) {
      // The response to an in-flight request may predate the change, so refetch again after it.
      isRefetchPending = queryClient.isFetching(filter) > 0;
      await queryClient.invalidateQueries(filter, { cancelRefetch: false });
      await sleep(intervalMs);
    }
    isRunning = false;
  }

  return () => {
    isRefetchPending = true;
    if (!isRunning) void runRefetchLoop();
  };
}

/** Calls all refetchers on each message of subscription, while the page is visible. */
export function useRefetchOnMessage<V extends Variables>(
  subscription: TypedDocumentString<unknown, V>,
  variables: V,
  refetchers: Refetcher[],
  enabled = true,
): void {
  const refetchAll = useEffectEvent(() => {
    if (!document.hidden) for (const refetch of refetchers) refetch();
  });
  const variablesJson = JSON.stringify(variables);

  useEffect(() => {
    if (!enabled) return;
    const payload = {
      query: subscription.toString(),
      variables: JSON.parse(variablesJson) as Variables,
    };
    let timer: number | undefined;
    let unsubscribe: () => void;
    let isMounted = true;

    function subscribe(): void {
      unsubscribe = socket.subscribe(payload, { next: refetchAll, error: handleEnd, complete: handleEnd });
      // The protocol does not acknowledge subscriptions, so refetch once for changes made before this one started.
      timer = window.setTimeout(refetchAll, 1_000);
    }

    function handleEnd(): void {
      if (!isMounted) return;
      revalidateSession();
      refetchAll(); // The server ends a subscription whose updates it has dropped.
      clearTimeout(timer);
      timer = window.setTimeout(subscribe, resubscribeDelayMs);
    }

    const releaseSocket = retainSocket();
    subscribe();
    return () => {
      isMounted = false;
      clearTimeout(timer);
      unsubscribe();
      releaseSocket();
    };
  }, [subscription, variablesJson, enabled]);
}
