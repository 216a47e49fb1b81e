import { createClient } from "graphql-ws";
import { useSyncExternalStore } from "react";
import { createStore } from "../ui/store";
import { queryClient, revalidateSession } from "./queries";

const pingIntervalMs = 10_000;
const maxRetryDelayMs = 5_000;

const reconnecting = createStore(false);
let referenceCount = 0;
let pongTimer: number | undefined;

/** The shared WebSocket client. It connects while there are subscriptions, and reconnects indefinitely. */
export const socket = createClient({
  url: `${location.origin.replace(/^http/, "ws")}/graphql`,
  lazyCloseTimeout: 10_000,
  keepAlive: pingIntervalMs,
  retryAttempts: Infinity,
  shouldRetry: () => true,
  retryWait: (retryCount) => sleep(Math.min(500 * 2 ** retryCount, maxRetryDelayMs) * (0.5 + Math.random() / 2)),
  on: {
    connected: () => {
      if (reconnecting.get()) void queryClient.invalidateQueries();
      reconnecting.set(false);
    },
    ping: (received) => {
      if (!received) pongTimer = window.setTimeout(() => socket.terminate(), pingIntervalMs);
    },
    pong: (received) => {
      if (received) clearTimeout(pongTimer);
    },
    closed: () => {
      clearTimeout(pongTimer);
      if (referenceCount === 0) return;
      reconnecting.set(true);
      revalidateSession();
    },
  },
});

/** Increments the socket's reference count, and returns a function that decrements it. */
export function retainSocket(): () => void {
  referenceCount++;
  return () => {
    if (--referenceCount === 0) reconnecting.set(false);
  };
}

/** Returns whether the socket is referenced but disconnected. */
export function useReconnecting(): boolean {
  return useSyncExternalStore(reconnecting.subscribe, reconnecting.get);
}

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
