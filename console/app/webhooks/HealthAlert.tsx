import { CirclePause, CircleX, Play, RefreshCw, SkipForward, TriangleAlert } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Link } from "wouter";
import { ResumeWebhookDocument, type AttemptError, type WebhookFragment } from "../api/generated";
import { useApiMutation } from "../api/queries";
import { formatOutcome } from "../deliveries/outcome";
import { SkipDialog } from "../deliveries/SkipDialog";
import { Button } from "../ui/Button";
import { RelativeTime } from "../ui/Time";
import { showToast } from "../ui/Toast";
import { useUrlState } from "../ui/urlState";
import { describeStatus, formatBacklogEvents, formatRedeliveries, hasBacklog, isBacklogUnknown } from "./health";
import { CancelRedeliveriesDialog } from "./redeliveryDialogs";

const errorHints: Record<AttemptError, string> = {
  HTTP_STATUS: "Make the receiver respond with a 2xx status, or correct the URL.",
  REDIRECT: "Redirects are never followed: change the URL to where the redirect points.",
  TIMEOUT: "Make the receiver respond immediately and do its work afterwards.",
  DNS: "Check the host name in the URL, and its DNS records.",
  CONNECTION: "Check that the receiver is running and that its port is open, or correct the URL.",
  TLS: "Check that the receiver’s certificate is valid, current and for this host.",
  BLOCKED_ADDRESS: "The host has a private address. Change the URL to a public one.",
};

/**
 * Shows why a webhook is stopped or blocked, its backlog and the recovery actions. Renders nothing if it is healthy.
 */
export function HealthAlert({ webhook, onResume }: { webhook: WebhookFragment; onResume: () => void }): ReactNode {
  const urlState = useUrlState();
  const [deliveryIdToSkip, setDeliveryIdToSkip] = useState<string>();
  const [isCancelDialogOpen, setCancelDialogOpen] = useState(false);
  const retry = useApiMutation(ResumeWebhookDocument, () => showToast("Retrying now"), showToast);

  const { backlog } = webhook;
  const blockingDelivery = backlog.blockedBy;
  const isStopped = webhook.status !== "ACTIVE";
  if (!isStopped && !blockingDelivery) return null;

  const isStoppedManually = webhook.statusReason === "MANUAL";
  const attempt = blockingDelivery?.attempts.at(-1);
  const errorHint = attempt?.error
    ? errorHints[attempt.error]
    : isStoppedManually
      ? ""
      : "Fix the receiver, or correct the URL.";

  return (
    <section
      className={`alert ${isStoppedManually ? "neutral" : isStopped ? "error" : "warning"}`}
      aria-label="Needs attention"
    >
      {isStoppedManually ? <CirclePause /> : <TriangleAlert />}
      <div className="alert-body">
        <h2>{describeStatus(webhook)}</h2>
        {blockingDelivery && attempt && (
          <p>
            The last attempt to send{" "}
            <Link href={urlState.buildHref({ delivery: blockingDelivery.id })}>{blockingDelivery.eventType}</Link>{" "}
            failed: <strong>{formatOutcome(attempt)}</strong>.{" "}
            {!isStopped && blockingDelivery.nextAttemptAt && (
              <>
                Next retry <RelativeTime dateTime={blockingDelivery.nextAttemptAt} />.
              </>
            )}
          </p>
        )}
        <p>
          {hasBacklog(backlog) ? (
            <>
              <strong>
                {isBacklogUnknown(backlog) ? "An unknown number of events" : formatBacklogEvents(backlog)}
              </strong>{" "}
              {backlog.count === 1 && !backlog.capped ? "is" : "are"} waiting
              {backlog.oldestAt && (
                <>
                  , the oldest from <RelativeTime dateTime={backlog.oldestAt} />
                </>
              )}
              . Events wait in order until they are sent or expire from the feed.
            </>
          ) : (
            "No events are waiting. New ones will wait here, in order."
          )}
        </p>
        {backlog.redeliveryCount > 0 && (
          <p>
            That includes <strong>{formatRedeliveries(backlog.redeliveryCount)}</strong>. Redeliveries are sent even
            while the webhook is {isStopped ? "stopped" : "blocked"}.
          </p>
        )}
        <p>
          {errorHint}{" "}
          {isStopped
            ? isStoppedManually
              ? "Resume when you are ready."
              : "Then send a test, and resume."
            : "Then retry, or skip this event to let the others go."}
        </p>
        <div className="row">
          {isStopped ? (
            <Button variant="primary" icon={Play} onClick={onResume}>
              Resume
            </Button>
          ) : (
            <Button
              variant="primary"
              icon={RefreshCw}
              isPending={retry.isPending}
              onClick={() => retry.mutate({ id: webhook.id, from: "BACKLOG" })}
            >
              Retry now
            </Button>
          )}
          {blockingDelivery && (
            <Button icon={SkipForward} onClick={() => setDeliveryIdToSkip(blockingDelivery.id)}>
              Skip this event
            </Button>
          )}
          {backlog.redeliveryCount > 0 && (
            <Button icon={CircleX} onClick={() => setCancelDialogOpen(true)}>
              Cancel redeliveries
            </Button>
          )}
        </div>
      </div>
      {isCancelDialogOpen && <CancelRedeliveriesDialog webhook={webhook} onClose={() => setCancelDialogOpen(false)} />}
      {deliveryIdToSkip && <SkipDialog deliveryId={deliveryIdToSkip} onClose={() => setDeliveryIdToSkip(undefined)} />}
    </section>
  );
}
