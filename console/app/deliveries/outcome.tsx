import type { ReactNode } from "react";
import type { AttemptError, AttemptOutcomeFragment, DeliveryStatus } from "../api/generated";
import { Badge, type BadgeVariant } from "../ui/layout";

export const statusBadges: Record<DeliveryStatus, { label: string; variant: BadgeVariant }> = {
  SUCCEEDED: { label: "Succeeded", variant: "success" },
  RETRYING: { label: "Retrying", variant: "warning" },
  FAILED: { label: "Failed", variant: "error" },
  DEAD_LETTERED: { label: "Dead letter", variant: "error" },
  SKIPPED: { label: "Skipped", variant: "neutral" },
  PENDING: { label: "Pending", variant: "neutral" },
};

export function DeliveryBadge({ status }: { status: DeliveryStatus }): ReactNode {
  return <Badge variant={statusBadges[status].variant}>{statusBadges[status].label}</Badge>;
}

const errorLabels: Record<AttemptError, string> = {
  HTTP_STATUS: "Rejected",
  REDIRECT: "Redirected",
  TIMEOUT: "Timed out",
  DNS: "Unknown host",
  CONNECTION: "No connection",
  TLS: "TLS error",
  BLOCKED_ADDRESS: "Blocked address",
};

/** Returns an attempt's HTTP status or, if there was no response, a label for its error. */
export function formatOutcome({ responseStatus, error }: AttemptOutcomeFragment): string {
  return responseStatus == null && error ? errorLabels[error] : `HTTP ${responseStatus}`;
}
