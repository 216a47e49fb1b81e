import { RefreshCw, SkipForward } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Link } from "wouter";
import { DeliveryDocument, RedeliverDocument, type DeliveryQuery } from "../api/generated";
import { useApiMutation, useApiQuery } from "../api/queries";
import { Button } from "../ui/Button";
import { CodeBlock, CopyableText } from "../ui/Code";
import { Dialog } from "../ui/Dialog";
import { ErrorMessage } from "../ui/Form";
import { formatCount, formatEnum } from "../ui/format";
import { DescriptionItem } from "../ui/layout";
import { NotFound, QueryBoundary } from "../ui/states";
import { RelativeTime, Timestamp } from "../ui/Time";
import { useUrlState } from "../ui/urlState";
import { Attempts } from "./Attempts";
import { DeliveryBadge } from "./outcome";
import { SkipDialog } from "./SkipDialog";

export function DeliveryDrawer({ id, onClose }: { id: string; onClose: () => void }): ReactNode {
  const result = useApiQuery(DeliveryDocument, { id });
  return (
    <Dialog title={result.data?.delivery?.eventType ?? "Delivery"} onClose={onClose} drawer>
      <QueryBoundary result={result}>
        {({ delivery }) =>
          delivery ? (
            <Delivery delivery={delivery} />
          ) : (
            <NotFound subject="delivery">It may have expired from the log.</NotFound>
          )
        }
      </QueryBoundary>
    </Dialog>
  );
}

function Delivery({ delivery }: { delivery: NonNullable<DeliveryQuery["delivery"]> }): ReactNode {
  const { id, status, kind, event, eventId, nextAttemptAt, attempts, requestBody } = delivery;
  const urlState = useUrlState();
  const [isSkipDialogOpen, setSkipDialogOpen] = useState(false);
  const redeliver = useApiMutation(RedeliverDocument, (data) => urlState.navigate({ delivery: data.redeliver.id }));
  const isBlocking = status === "RETRYING";

  return (
    <>
      <div className="row">
        <DeliveryBadge status={status} />
        {kind !== "EVENT" && <span className="tag">{formatEnum(kind)}</span>}
        <span className="spacer" />
        {isBlocking && (
          <Button icon={SkipForward} onClick={() => setSkipDialogOpen(true)}>
            Skip
          </Button>
        )}
        {event && status !== "PENDING" && (
          <Button icon={RefreshCw} isPending={redeliver.isPending} onClick={() => redeliver.mutate({ id })}>
            {isBlocking ? "Retry now" : "Redeliver"}
          </Button>
        )}
      </div>
      {redeliver.error && <ErrorMessage>{redeliver.error.message}</ErrorMessage>}
      {delivery.note && <p>{delivery.note}</p>}

      <dl className="description-list">
        <DescriptionItem label="Next retry">
          {isBlocking && delivery.webhook.status !== "ACTIVE"
            ? "When the webhook is resumed"
            : nextAttemptAt && (
                <>
                  <Timestamp dateTime={nextAttemptAt} /> (<RelativeTime dateTime={nextAttemptAt} />)
                </>
              )}
        </DescriptionItem>
        <DescriptionItem label="Created">
          <Timestamp dateTime={delivery.createdAt} />
        </DescriptionItem>
        <DescriptionItem label="Sequence">{kind !== "TEST" && formatCount(delivery.sequence)}</DescriptionItem>
        <DescriptionItem label="Event">
          {event ? (
            <Link href={`/events?event=${event.id}`} className="mono">
              {event.id}
            </Link>
          ) : (
            eventId && <code>{eventId}</code>
          )}
        </DescriptionItem>
        <DescriptionItem label="Delivery ID">
          <CopyableText text={id} subject="delivery ID" />
        </DescriptionItem>
      </dl>

      {attempts.length > 0 && (
        <section className="section">
          <h3>Attempts</h3>
          <Attempts attempts={attempts} />
        </section>
      )}
      {requestBody && (
        <section className="section">
          <h3>Request body</h3>
          <CodeBlock text={requestBody} subject="request body" />
        </section>
      )}
      {isSkipDialogOpen && <SkipDialog deliveryId={id} onClose={() => setSkipDialogOpen(false)} />}
    </>
  );
}
