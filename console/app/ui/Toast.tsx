import { CircleAlert, CircleCheck } from "lucide-react";
import { useSyncExternalStore, type ReactNode } from "react";
import { createStore } from "./store";

const messageStore = createStore<string | Error | undefined>(undefined);
let timer: number | undefined;

/** Shows a success message for 4 s, or an error for 10 s. */
export function showToast(message: string | Error): void {
  messageStore.set(message);
  clearTimeout(timer);
  timer = window.setTimeout(() => messageStore.set(undefined), message instanceof Error ? 10_000 : 4_000);
}

export function Toast(): ReactNode {
  const message = useSyncExternalStore(messageStore.subscribe, messageStore.get);
  return (
    <div className="toast" role="status">
      {message && (
        <p>
          {message instanceof Error ? <CircleAlert /> : <CircleCheck />}
          {message instanceof Error ? message.message : message}
        </p>
      )}
    </div>
  );
}
