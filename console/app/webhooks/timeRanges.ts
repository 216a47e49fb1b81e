import { useNow } from "../ui/Time";

const minuteMs = 60_000;
const hourMs = 60 * minuteMs;

/** A time range that ends now, and the number of buckets in its chart. */
export interface TimeRange {
  value: string;
  label: string;
  durationMs: number;
  buckets: number;
  /** The resolution of the server's statistics for this range. */
  resolutionMs: number;
}

export const lastDay: TimeRange = {
  value: "24h",
  label: "24 hours",
  durationMs: 24 * hourMs,
  buckets: 48,
  resolutionMs: minuteMs,
};

export const timeRanges: TimeRange[] = [
  { value: "1h", label: "1 hour", durationMs: hourMs, buckets: 60, resolutionMs: minuteMs },
  lastDay,
  { value: "7d", label: "7 days", durationMs: 7 * 24 * hourMs, buckets: 56, resolutionMs: hourMs },
  { value: "30d", label: "30 days", durationMs: 30 * 24 * hourMs, buckets: 60, resolutionMs: hourMs },
];

/** Returns the start time of a range whose last resolutionMs interval is the current one. */
export function useRangeStart({ durationMs, resolutionMs }: TimeRange): string {
  return new Date(useNow(resolutionMs) + resolutionMs - durationMs).toISOString();
}

/** Rounds start up to a multiple of resolutionMs, since a bucket aggregates the intervals that start within it. */
export function alignBucketStart(start: string, { resolutionMs }: TimeRange): string {
  return new Date(Math.ceil(Date.parse(start) / resolutionMs) * resolutionMs).toISOString();
}
