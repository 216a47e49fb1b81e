import type { ReactNode } from "react";
import { Link } from "wouter";
import { EventDeliveriesDocument, EventDocument } from "../api/generated";
import { useApiQuery } from "../api/queries";
import { DeliveryBadge } from "../deliveries/outcome";
import { useHasScope, useOrganization } from "../shell/session";
import { CodeBlock, CopyableText } from "../ui/Code";
import { Dialog } from "../ui/Dialog";
import { formatEnum } from "../ui/format";
import { Chips, DescriptionItem, Table } from "../ui/layout";
import { NotFound, QueryBoundary } from "../ui/states";
import { Timestamp } from "../ui/Time";

export function EventDrawer({ id, onClose }: { id: string; onClose: () => void }): ReactNode {
  const organizationId = useOrganization().id;
  const canManageWebhooks = useHasScope("WEBHOOKS_MANAGE");
  const result = useApiQuery(EventDocument, { id });
  const event = result.data?.event?.organizationId === organizationId ? result.data.event : null;

  return (
    <Dialog title={event?.type ?? "Event"} onClose={onClose} drawer>
      <QueryBoundary result={result}>
        {() =>
          event ? (
            <>
              <dl className="description-list">
                <DescriptionItem label="ID">
                  <CopyableText text={event.id} subject="event ID" />
                </DescriptionItem>
                <DescriptionItem label="Happened">
                  <Timestamp dateTime={event.createdAt} />
                </DescriptionItem>
                <DescriptionItem label="Recorded">
                  <Timestamp dateTime={event.recordedAt} />
                </DescriptionItem>
                <DescriptionItem label="Object">
                  {event.object && `${event.object.type} ${event.object.id}`}
                </DescriptionItem>
                <DescriptionItem label="Branch">{event.branchId}</DescriptionItem>
                <DescriptionItem label="Collection">{event.collection}</DescriptionItem>
                <DescriptionItem label="Tags">{event.tags.length > 0 && <Chips values={event.tags} />}</DescriptionItem>
                <DescriptionItem label="API version">{event.apiVersion}</DescriptionItem>
              </dl>
              {canManageWebhooks && <EventDeliveries eventId={event.id} />}
              <section className="section">
                <h3>Payload</h3>
                <CodeBlock text={event.envelope} subject="payload" />
              </section>
            </>
          ) : (
            <NotFound subject="event">
              Check the ID. The event may have expired from the feed, or your access may not cover it. Tests are never
              in the feed.
            </NotFound>
          )
        }
      </QueryBoundary>
    </Dialog>
  );
}

function EventDeliveries({ eventId }: { eventId: string }): ReactNode {
  const result = useApiQuery(EventDeliveriesDocument, { id: eventId }, { refetchIntervalMs: 3_000 });
  return (
    <section className="section">
      <h3>Deliveries</h3>
      <QueryBoundary result={result}>
        {({ event }) =>
          event?.deliveries.length ? (
            <div className="card">
              <Table className="event-deliveries" columns={["Webhook", "Status", "Time"]}>
                {event.deliveries.map(({ id, kind, status, webhook, createdAt }) => (
                  <tr key={id}>
                    <td className="inline">
                      <Link href={`/webhooks/${webhook.id}?delivery=${id}`} className="row-link truncate">
                        {webhook.name}
                      </Link>
                      {kind !== "EVENT" && <span className="tag">{formatEnum(kind)}</span>}
                    </td>
                    <td>
                      <DeliveryBadge status={status} />
                    </td>
                    <td className="muted">
                      <Timestamp dateTime={createdAt} />
                    </td>
                  </tr>
                ))}
              </Table>
            </div>
          ) : (
            <p className="muted">Not sent anywhere so far: no webhook matches it, or it is still queued.</p>
          )
        }
      </QueryBoundary>
    </section>
  );
}
