import { useSyncExternalStore, type ReactNode } from "react";
import { createStore } from "./store";

const clock = createStore(Date.now());
setInterval(() => clock.set(Date.now()), 1_000);

/** Returns the current time rounded down to a multiple of stepMs, and re-renders the component when that changes. */
export function useNow(stepMs: number): number {
  return useSyncExternalStore(clock.subscribe, () => Math.floor(clock.get() / stepMs) * stepMs);
}

const tooltipFormat = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });
const timestampFormat = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});
const dateFormat = new Intl.DateTimeFormat("en", { dateStyle: "medium" });
const relativeFormat = new Intl.RelativeTimeFormat("en");

const units = [
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
] as const;

function TimeElement({ dateTime, children }: { dateTime: string; children: string }): ReactNode {
  return (
    <time dateTime={dateTime} title={tooltipFormat.format(new Date(dateTime))}>
      {children}
    </time>
  );
}

/** Renders dateTime in the browser's time zone, with a precision of one second. */
export function Timestamp({ dateTime }: { dateTime: string }): ReactNode {
  return <TimeElement dateTime={dateTime}>{timestampFormat.format(new Date(dateTime))}</TimeElement>;
}

export function CalendarDate({ dateTime }: { dateTime: string }): ReactNode {
  return <TimeElement dateTime={dateTime}>{dateFormat.format(new Date(dateTime))}</TimeElement>;
}

/** Renders dateTime as "in 5 minutes" or "2 hours ago", updated every second. */
export function RelativeTime({ dateTime }: { dateTime: string }): ReactNode {
  const seconds = Math.round((Date.parse(dateTime) - useNow(1_000)) / 1_000);
  const [unit, unitSeconds] = units.find(([, unitSeconds]) => Math.abs(seconds) >= unitSeconds) ?? ["second", 1];
  return (
    <TimeElement dateTime={dateTime}>
      {Math.abs(seconds) < 2 ? "just now" : relativeFormat.format(Math.round(seconds / unitSeconds), unit)}
    </TimeElement>
  );
}
