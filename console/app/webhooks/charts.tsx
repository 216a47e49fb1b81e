import { useState, type ReactNode } from "react";
import type { BucketFragment, OutcomesFragment } from "../api/generated";
import { formatCompact, formatCount, formatDuration } from "../ui/format";

const bucketTimeFormat = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

/** Returns the smallest round, even number that is at least value, so that the middle tick is an integer. */
function computeAxisMax(value: number): number {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  const steps = magnitude === 1 ? [2, 4, 6, 8] : [1, 1.2, 1.6, 2, 3, 4, 6, 8];
  return Math.round((steps.find((step) => step * magnitude >= value) ?? 10) * magnitude);
}

function getMaxRequestCount(buckets: OutcomesFragment[]): number {
  return Math.max(1, ...buckets.map((bucket) => bucket.succeeded + bucket.failed));
}

/** Stacked bars of failed and successful requests. axisMax is the count at full height. */
export function Bars({
  buckets,
  axisMax = getMaxRequestCount(buckets),
}: {
  buckets: OutcomesFragment[];
  axisMax?: number;
}): ReactNode {
  return (
    <div className="bars" aria-hidden>
      {buckets.map(({ succeeded, failed }, index) => (
        <div key={index}>
          {failed > 0 && <i className="failed" style={{ height: `${(100 * failed) / axisMax}%` }} />}
          {succeeded > 0 && <i className="succeeded" style={{ height: `${(100 * succeeded) / axisMax}%` }} />}
        </div>
      ))}
    </div>
  );
}

export function OutcomeChart({ buckets }: { buckets: BucketFragment[] }): ReactNode {
  const axisMax = computeAxisMax(getMaxRequestCount(buckets));
  return (
    <Chart
      title="Requests"
      buckets={buckets}
      axisMax={axisMax}
      formatTick={formatCompact}
      series={[
        { kind: "succeeded", label: "Succeeded", formatValue: (bucket) => formatCount(bucket.succeeded) },
        { kind: "failed", label: "Failed", formatValue: (bucket) => formatCount(bucket.failed) },
      ]}
    >
      <Bars buckets={buckets} axisMax={axisMax} />
    </Chart>
  );
}

export function formatOptionalDuration(ms: number | null | undefined): string {
  return ms == null ? "–" : formatDuration(ms);
}

export function LatencyChart({ buckets }: { buckets: BucketFragment[] }): ReactNode {
  const axisMax = computeAxisMax(Math.max(0, ...buckets.map((bucket) => bucket.p95Ms ?? 0)));

  return (
    <Chart
      title="Response time"
      buckets={buckets}
      axisMax={axisMax}
      formatTick={formatDuration}
      series={[
        { kind: "median", label: "Median", formatValue: (bucket) => formatOptionalDuration(bucket.p50Ms) },
        { kind: "p95", label: "95th percentile", formatValue: (bucket) => formatOptionalDuration(bucket.p95Ms) },
      ]}
    >
      <svg className="lines" viewBox={`0 0 ${buckets.length} 100`} preserveAspectRatio="none" aria-hidden>
        <Line kind="p95" values={buckets.map((bucket) => bucket.p95Ms)} axisMax={axisMax} />
        <Line kind="median" values={buckets.map((bucket) => bucket.p50Ms)} axisMax={axisMax} />
      </svg>
    </Chart>
  );
}

/** A line series with gaps at null values. An isolated value is drawn as a point. */
function Line({
  kind,
  values,
  axisMax,
}: {
  kind: string;
  values: (number | null | undefined)[];
  axisMax: number;
}): ReactNode {
  let linePath = "";
  let pointsPath = "";
  values.forEach((value, index) => {
    if (value == null) return;
    const point = `${index + 0.5} ${100 - (100 * value) / axisMax}`;
    const startsSegment = values[index - 1] == null;
    if (startsSegment && values[index + 1] == null) pointsPath += `M${point}h0`;
    else linePath += `${startsSegment ? "M" : "L"}${point}`;
  });
  return (
    <g className={kind}>
      <path d={linePath} />
      <path d={pointsPath} className="points" />
    </g>
  );
}

interface ChartProps {
  title: string;
  buckets: BucketFragment[];
  axisMax: number;
  formatTick: (value: number) => string;
  series: { kind: string; label: string; formatValue: (bucket: BucketFragment) => string }[];
  children: ReactNode;
}

/** Renders the axes, the legend, and a cursor that the pointer or the arrow keys move between buckets. */
function Chart({ title, buckets, axisMax, formatTick, series, children }: ChartProps): ReactNode {
  const [cursor, setCursor] = useState<number>();
  const lastIndex = buckets.length - 1;
  const index = Math.min(cursor ?? lastIndex, lastIndex);
  const bucket = buckets[index];
  if (!bucket || !buckets[0]) return null;

  const bucketTime = bucketTimeFormat.format(new Date(bucket.start));
  const moveCursor = (nextIndex: number): void => setCursor(Math.max(0, Math.min(nextIndex, lastIndex)));

  return (
    <figure className="chart">
      <figcaption>
        <strong>{title}</strong>
        {series.map(({ kind, label }) => (
          <span key={kind} className={`legend-item ${kind}`}>
            {label}
          </span>
        ))}
      </figcaption>
      <div className="chart-y-axis" aria-hidden>
        <span>{formatTick(axisMax)}</span>
        <span>{formatTick(axisMax / 2)}</span>
        <span>0</span>
      </div>
      <div
        className="plot"
        tabIndex={0}
        role="slider"
        aria-label={title}
        aria-valuemin={0}
        aria-valuemax={lastIndex}
        aria-valuenow={index}
        aria-valuetext={`${bucketTime}: ${series.map(({ label, formatValue }) => `${label} ${formatValue(bucket)}`).join(", ")}`}
        onPointerMove={({ clientX, currentTarget }) => {
          const { left, width } = currentTarget.getBoundingClientRect();
          moveCursor(Math.floor(((clientX - left) / width) * buckets.length));
        }}
        onPointerLeave={() => setCursor(undefined)}
        onFocus={() => moveCursor(index)}
        onBlur={() => setCursor(undefined)}
        onKeyDown={({ key }) => moveCursor(index + (key === "ArrowRight" ? 1 : key === "ArrowLeft" ? -1 : 0))}
      >
        {children}
        {cursor !== undefined && (
          <div className="cursor" style={{ left: `${(100 * (index + 0.5)) / buckets.length}%` }}>
            <div className={index > lastIndex / 2 ? "chart-tooltip align-left" : "chart-tooltip"}>
              <strong>{bucketTime}</strong>
              {series.map(({ kind, label, formatValue }) => (
                <span key={kind} className={`legend-item ${kind}`}>
                  {label} <b>{formatValue(bucket)}</b>
                </span>
              ))}
            </div>
          </div>
        )}
      </div>
      <div className="chart-x-axis" aria-hidden>
        <span>{bucketTimeFormat.format(new Date(buckets[0].start))}</span>
        <span>Now</span>
      </div>
    </figure>
  );
}
