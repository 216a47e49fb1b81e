const standardFormat = new Intl.NumberFormat("en");
const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export function formatCount(value: number): string {
  return standardFormat.format(value);
}

export function formatCompact(value: number): string {
  return compactFormat.format(value);
}

export function pluralize(value: number, noun: string, plural = `${noun}s`): string {
  return `${formatCount(value)} ${value === 1 ? noun : plural}`;
}

export function formatDuration(ms: number): string {
  if (ms >= 1000) return `${Number((ms / 1000).toFixed(2))} s`;
  return `${ms < 10 ? Number(ms.toFixed(1)) : Math.round(ms)} ms`;
}

/** Rounds down, so that a rate with any failure is never displayed as 100%. */
export function formatPercent(part: number, total: number): string {
  return `${Math.floor((part * 1000) / total) / 10}%`;
}

/** Converts `DEAD_LETTERED` to `Dead lettered`. */
export function formatEnum(enumValue: string): string {
  return enumValue.charAt(0) + enumValue.slice(1).toLowerCase().replaceAll("_", " ");
}

/** Converts the value of a datetime-local input to ISO 8601. Returns undefined if it is empty or invalid. */
export function toIsoTimestamp(localDateTime: string): string | undefined {
  const date = new Date(localDateTime);
  return Number.isNaN(date.getTime()) ? undefined : date.toISOString();
}
