import { Activity, Search, SearchX } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Link } from "wouter";
import { EventRecordedDocument, EventsDocument, WebhookNamesDocument, type EventFilter } from "../api/generated";
import { createRefetcher, useRefetchOnMessage } from "../api/live";
import { useApiQuery } from "../api/queries";
import { useHasScope, useOrganization } from "../shell/session";
import { Button } from "../ui/Button";
import { toIsoTimestamp } from "../ui/format";
import { Card, Page, Table } from "../ui/layout";
import { FilterInput, Filters, FilterSelect, LiveToggle, Pagination, TimeFilters } from "../ui/lists";
import { EmptyState, QueryBoundary } from "../ui/states";
import { Timestamp } from "../ui/Time";
import { parseList, useUrlState } from "../ui/urlState";
import { EventDrawer } from "./EventDrawer";

const refetchers = [createRefetcher(EventsDocument, 500)];

export function EventsPage(): ReactNode {
  const urlState = useUrlState();
  const eventId = urlState.get("event");
  return (
    <Page
      title="Events"
      subtitle="Everything that happened, whether or not a webhook subscribes to it."
      actions={<EventLookupForm />}
    >
      <Feed />
      {eventId && <EventDrawer id={eventId} onClose={() => urlState.navigate({ event: "" })} />}
    </Page>
  );
}

function EventLookupForm(): ReactNode {
  const urlState = useUrlState();
  const [id, setId] = useState("");
  return (
    <form
      className="lookup-form"
      onSubmit={(event) => {
        event.preventDefault();
        urlState.navigate({ event: id.replace(/["'\s]/g, "").toLowerCase() });
      }}
    >
      <input
        aria-label="Event ID"
        placeholder="evt_…"
        required
        spellCheck={false}
        value={id}
        onChange={({ target }) => setId(target.value)}
      />
      <Button type="submit" icon={Search}>
        Look up
      </Button>
    </form>
  );
}

function Feed(): ReactNode {
  const organizationId = useOrganization().id;
  const canManageWebhooks = useHasScope("WEBHOOKS_MANAGE");
  const urlState = useUrlState();
  const [frozen, setFrozen] = useState(false);
  const filter: EventFilter = {
    types: parseList(urlState.get("type")),
    collections: parseList(urlState.get("collection")),
    tags: parseList(urlState.get("tag")),
    objectId: urlState.get("object").trim() || undefined,
    webhookId: urlState.get("webhook") || undefined,
    since: toIsoTimestamp(urlState.get("since")),
    until: toIsoTimestamp(urlState.get("until")),
  };
  const hasFilters = Object.values(filter).some(Boolean);
  const before = urlState.pageCursors.at(-1);
  const result = useApiQuery(EventsDocument, { organizationId, filter, before }, { frozen, keepPreviousResult: true });
  const hasPermanentError = result.error?.isRetryable === false;
  useRefetchOnMessage(
    EventRecordedDocument,
    { organizationId, filter },
    refetchers,
    !frozen && !before && !hasPermanentError,
  );
  const pageInfo = result.data?.events.pageInfo;

  return (
    <Card title="Feed" actions={!before && <LiveToggle frozen={frozen} onChange={setFrozen} />}>
      <Filters
        advancedParams={["collection", "tag", "since", "until"]}
        advanced={
          <>
            <FilterInput param="collection" label="Collection" placeholder="Any" />
            <FilterInput param="tag" label="Tag" placeholder="Any" />
            <TimeFilters />
          </>
        }
      >
        <FilterInput param="type" label="Type" placeholder="Name or pattern" />
        <FilterInput param="object" label="Object ID" placeholder="Any" />
        {canManageWebhooks && <WebhookFilter organizationId={organizationId} />}
      </Filters>
      <QueryBoundary result={result}>
        {({ events: { nodes, pageInfo } }) =>
          nodes.length > 0 ? (
            <Table className="events" columns={["Type", "Object", "Collection", "ID", "Time"]}>
              {nodes.toReversed().map(({ id, type, object, collection, recordedAt }) => (
                <tr key={id}>
                  <td>
                    <Link href={urlState.buildHref({ event: id })} className="row-link truncate mono">
                      {type}
                    </Link>
                  </td>
                  <td className="truncate">
                    <span className="muted">{object?.type}</span> {object?.id}
                  </td>
                  <td className="truncate">{collection}</td>
                  <td className="muted truncate mono">{id}</td>
                  <td className="muted">
                    <Timestamp dateTime={recordedAt} />
                  </td>
                </tr>
              ))}
            </Table>
          ) : pageInfo.hasPreviousPage ? (
            <EmptyState icon={SearchX} title="No match in this part of the feed">
              Choose “Older” to look further back.
            </EmptyState>
          ) : hasFilters || before ? (
            <EmptyState icon={SearchX} title="No event matches these filters" />
          ) : (
            <EmptyState icon={Activity} title="No events yet">
              They appear here as they happen.
            </EmptyState>
          )
        }
      </QueryBoundary>
      <Pagination
        nextCursor={pageInfo?.hasPreviousPage ? pageInfo.startCursor : null}
        loading={result.isPlaceholderData}
      />
    </Card>
  );
}

function WebhookFilter({ organizationId }: { organizationId: string }): ReactNode {
  const webhooks = useApiQuery(WebhookNamesDocument, { organizationId }).data?.webhooks ?? [];
  const choices = [{ value: "", label: "Any" }, ...webhooks.map(({ id, name }) => ({ value: id, label: name }))];
  return <FilterSelect param="webhook" label="Matches webhook" choices={choices} />;
}
