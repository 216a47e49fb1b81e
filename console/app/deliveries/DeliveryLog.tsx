import { Inbox, SearchX } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Link } from "wouter";
import {
  DeliveriesDocument,
  type DeliveryFilter,
  type DeliveryRowFragment,
  type DeliveryStatus,
} from "../api/generated";
import { useApiQuery } from "../api/queries";
import { formatCount, formatDuration, formatEnum, toIsoTimestamp } from "../ui/format";
import { Card, Table } from "../ui/layout";
import { FilterInput, Filters, FilterSelect, LiveToggle, Pagination, TimeFilters } from "../ui/lists";
import { EmptyState, QueryBoundary } from "../ui/states";
import { Timestamp } from "../ui/Time";
import { parseList, useUrlState } from "../ui/urlState";
import { DeliveryBadge, formatOutcome, statusBadges } from "./outcome";

const statusChoices = [
  { value: "", label: "Any" },
  { value: "RETRYING,FAILED,DEAD_LETTERED,SKIPPED", label: "Not delivered" },
  ...Object.entries(statusBadges).map(([value, { label }]) => ({ value, label })),
];

export function DeliveryLog({ webhookId }: { webhookId: string }): ReactNode {
  const urlState = useUrlState();
  const [frozen, setFrozen] = useState(false);
  const filter: DeliveryFilter = {
    statuses: parseList(urlState.get("status")) as DeliveryStatus[] | undefined,
    eventTypes: parseList(urlState.get("type")),
    eventId: urlState.get("event").trim() || undefined,
    since: toIsoTimestamp(urlState.get("since")),
    until: toIsoTimestamp(urlState.get("until")),
  };
  const hasFilters = Object.values(filter).some(Boolean);
  const variables = { webhookId, filter, after: urlState.pageCursors.at(-1) };
  const result = useApiQuery(DeliveriesDocument, variables, {
    frozen,
    keepPreviousResult: true,
    refetchIntervalMs: 15_000,
  });
  const pageInfo = result.data?.deliveries.pageInfo;

  return (
    <Card title="Deliveries" actions={<LiveToggle frozen={frozen} onChange={setFrozen} />}>
      <Filters
        advancedParams={["event", "since", "until"]}
        advanced={
          <>
            <FilterInput param="event" label="Event ID" placeholder="evt_…" />
            <TimeFilters />
          </>
        }
      >
        <FilterSelect param="status" label="Status" choices={statusChoices} />
        <FilterInput param="type" label="Event type" placeholder="Any" />
      </Filters>
      <QueryBoundary result={result}>
        {({ deliveries: { nodes } }) =>
          nodes.length > 0 ? (
            <Table className="deliveries" columns={["Status", "Event", "Response", "Sequence", "Time"]}>
              {nodes.map((delivery) => (
                <DeliveryRow
                  key={delivery.id}
                  delivery={delivery}
                  href={urlState.buildHref({ delivery: delivery.id })}
                />
              ))}
            </Table>
          ) : pageInfo?.hasNextPage ? (
            <EmptyState icon={SearchX} title="No match in this part of the log">
              Choose Older to look further back.
            </EmptyState>
          ) : hasFilters ? (
            <EmptyState icon={SearchX} title="No delivery matches these filters" />
          ) : (
            <EmptyState icon={Inbox} title="Nothing sent yet">
              Deliveries appear here as they happen. Send a test to see one now.
            </EmptyState>
          )
        }
      </QueryBoundary>
      <Pagination nextCursor={pageInfo?.hasNextPage ? pageInfo.endCursor : null} loading={result.isPlaceholderData} />
    </Card>
  );
}

function DeliveryRow({ delivery, href }: { delivery: DeliveryRowFragment; href: string }): ReactNode {
  const { attempts, kind } = delivery;
  const lastAttempt = attempts.at(-1);
  return (
    <tr>
      <td>
        <DeliveryBadge status={delivery.status} />
      </td>
      <td className="inline">
        <Link href={href} className={delivery.eventType ? "row-link truncate mono" : "row-link truncate"}>
          {delivery.eventType ?? delivery.note}
        </Link>
        {kind !== "EVENT" && <span className="tag">{formatEnum(kind)}</span>}
      </td>
      <td className="truncate">
        {lastAttempt && (
          <>
            {formatOutcome(lastAttempt)}{" "}
            <span className="muted">
              · {attempts.length > 1 ? `${attempts.length} attempts` : formatDuration(lastAttempt.durationMs)}
            </span>
          </>
        )}
      </td>
      <td className="muted">{kind !== "TEST" && formatCount(delivery.sequence)}</td>
      <td className="muted">
        <Timestamp dateTime={delivery.createdAt} />
      </td>
    </tr>
  );
}
