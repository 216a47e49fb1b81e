import type { ReactNode } from "react";
import { WebhookStatsDocument, type WebhookFragment } from "../api/generated";
import { useApiQuery } from "../api/queries";
import { Button } from "../ui/Button";
import { formatCount, formatPercent } from "../ui/format";
import { Card, DescriptionItem } from "../ui/layout";
import { QueryBoundary } from "../ui/states";
import { useUrlState } from "../ui/urlState";
import { formatOptionalDuration, LatencyChart, OutcomeChart } from "./charts";
import { formatBacklogSize } from "./health";
import { alignBucketStart, lastDay, timeRanges, useRangeStart } from "./timeRanges";

export function Activity({ webhook: { id, backlog } }: { webhook: WebhookFragment }): ReactNode {
  const urlState = useUrlState();
  const range = timeRanges.find(({ value }) => value === urlState.get("range")) ?? lastDay;
  const variables = { id, since: useRangeStart(range), buckets: range.buckets };
  const result = useApiQuery(WebhookStatsDocument, variables, { keepPreviousResult: true });

  const rangeButtons = (
    <div className="segmented-control" role="group" aria-label="Time range">
      {timeRanges.map(({ value, label }) => (
        <Button key={value} aria-pressed={value === range.value} onClick={() => urlState.navigate({ range: value })}>
          {label}
        </Button>
      ))}
    </div>
  );

  return (
    <Card title="Activity" actions={rangeButtons}>
      <div className="activity">
        <QueryBoundary result={result}>
          {({ webhook }) => {
            const { succeeded = 0, failed = 0, p50Ms } = webhook?.total[0] ?? {};
            const buckets = (webhook?.stats ?? []).map((bucket) => ({
              ...bucket,
              start: alignBucketStart(bucket.start, range),
            }));
            return (
              <>
                <dl className="metrics">
                  <DescriptionItem label="Success rate">
                    {succeeded + failed > 0 ? formatPercent(succeeded, succeeded + failed) : "–"}
                  </DescriptionItem>
                  <DescriptionItem label="Succeeded">{formatCount(succeeded)}</DescriptionItem>
                  <DescriptionItem label="Failed">{formatCount(failed)}</DescriptionItem>
                  <DescriptionItem label="Median time">{formatOptionalDuration(p50Ms)}</DescriptionItem>
                  <DescriptionItem label="Waiting now">{formatBacklogSize(backlog)}</DescriptionItem>
                </dl>
                <div className="charts">
                  <OutcomeChart buckets={buckets} />
                  <LatencyChart buckets={buckets} />
                </div>
                <p className="hint">
                  Successes and failures count requests, so a batch counts once. Tests and requests deferred by
                  Retry-After are left out.
                </p>
              </>
            );
          }}
        </QueryBoundary>
      </div>
    </Card>
  );
}
