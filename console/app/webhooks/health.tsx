import type { ReactNode } from "react";
import type { StatusReason, WebhookHealthFragment } from "../api/generated";
import { formatCount, formatEnum, pluralize } from "../ui/format";
import { Badge } from "../ui/layout";
import { RelativeTime } from "../ui/Time";

type Backlog = WebhookHealthFragment["backlog"];

export function WebhookBadge({ webhook }: { webhook: WebhookHealthFragment }): ReactNode {
  if (webhook.status !== "ACTIVE") {
    return (
      <Badge variant={webhook.statusReason === "MANUAL" ? "neutral" : "error"}>{formatEnum(webhook.status)}</Badge>
    );
  }
  return webhook.backlog.blockedBy ? (
    <Badge variant="warning">Retrying</Badge>
  ) : (
    <Badge variant="success">Active</Badge>
  );
}

export function hasBacklog(backlog: Backlog): boolean {
  return backlog.count > 0 || backlog.capped;
}

/** Whether counting stopped before it found an event. */
export function isBacklogUnknown(backlog: Backlog): boolean {
  return backlog.capped && backlog.count === 0;
}

/** Returns text such as "3 events", or "100,000+ events" if the count is capped. */
export function formatBacklogEvents(backlog: Backlog): string {
  if (isBacklogUnknown(backlog)) return "an unknown number of events";
  return backlog.capped ? `${formatBacklogSize(backlog)} events` : pluralize(backlog.count, "event");
}

export function formatBacklogSize(backlog: Backlog): string {
  return isBacklogUnknown(backlog) ? "Unknown" : formatCount(backlog.count) + (backlog.capped ? "+" : "");
}

export function formatRedeliveries(count: number): string {
  return pluralize(count, "redelivery", "redeliveries");
}

export function BacklogCell({ backlog }: { backlog: Backlog }): ReactNode {
  if (!hasBacklog(backlog)) return <span className="muted">Nothing waiting</span>;
  if (isBacklogUnknown(backlog)) return <span className="muted">Unknown</span>;
  return (
    <>
      <div>{formatBacklogSize(backlog)} waiting</div>
      {backlog.oldestAt && (
        <div className="hint">
          oldest <RelativeTime dateTime={backlog.oldestAt} />
        </div>
      )}
    </>
  );
}

/** Returns a one-line reason why a webhook is stopped or blocked. */
export function describeStatus({ status, statusReason, consecutiveFailures }: WebhookHealthFragment): string {
  if (status === "ACTIVE") return "A failing delivery is blocking this webhook";
  const reasons: Record<StatusReason, string> = {
    MANUAL: "manually",
    CONSECUTIVE_FAILURES: `after ${pluralize(consecutiveFailures, "failed attempt")} in a row`,
    DEAD_LETTERS: "because several events in a row could not be delivered",
    GONE: "because the receiver responded with 410 Gone",
  };
  return `${formatEnum(status)} ${reasons[statusReason ?? "MANUAL"]}`;
}
