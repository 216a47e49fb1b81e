import { SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { CatalogDocument, type CatalogQuery } from "../api/generated";
import { useApiQuery } from "../api/queries";
import { useOrganization } from "../shell/session";
import { CodeBlock } from "../ui/Code";
import { Dialog } from "../ui/Dialog";
import { formatEnum } from "../ui/format";
import { Badge, Card, DescriptionItem, Page } from "../ui/layout";
import { FilterInput } from "../ui/lists";
import { EmptyState, QueryBoundary } from "../ui/states";
import { useUrlState } from "../ui/urlState";
import { groupTypes } from "./types";

type EventType = CatalogQuery["eventTypes"][number];

export function CatalogPage(): ReactNode {
  const urlState = useUrlState();
  const result = useApiQuery(CatalogDocument, { organizationId: useOrganization().id });
  const selectedType = result.data?.eventTypes.find(({ name }) => name === urlState.get("type"));

  return (
    <Page title="Catalog" subtitle="The types of event that you can receive.">
      <Card>
        <div className="filters" role="search">
          <FilterInput param="search" label="Search" placeholder="Name or description" />
        </div>
        <QueryBoundary result={result}>
          {({ eventTypes }) => {
            const groups = groupTypes(eventTypes, urlState.get("search"));
            if (groups.length === 0) return <EmptyState icon={SearchX} title="No event type matches" />;
            return groups.map(({ name, types }) => (
              <div key={name} className="catalog-group">
                <h2>{name}</h2>
                <ul>
                  {types.map((type) => (
                    <TypeRow key={type.name} type={type} href={urlState.buildHref({ type: type.name })} />
                  ))}
                </ul>
              </div>
            ));
          }}
        </QueryBoundary>
      </Card>
      {selectedType && <TypeDrawer type={selectedType} onClose={() => urlState.navigate({ type: "" })} />}
    </Page>
  );
}

function TypeRow({ type, href }: { type: EventType; href: string }): ReactNode {
  return (
    <li>
      <Link href={href} className="row-link mono">
        {type.name}
      </Link>
      <span className="muted">{type.description}</span>
      <span className="row">
        {type.deprecated && <Badge variant="warning">Deprecated</Badge>}
        {type.minRole !== "VIEWER" && (
          <span className="tag">{type.minRole === "ADMIN" ? "Admins only" : "Editors and admins"}</span>
        )}
      </span>
    </li>
  );
}

function TypeDrawer({ type, onClose }: { type: EventType; onClose: () => void }): ReactNode {
  return (
    <Dialog title={type.name} onClose={onClose} drawer>
      {type.description && <p>{type.description}</p>}
      <dl className="description-list">
        <DescriptionItem label="Status">
          {type.deprecated && <Badge variant="warning">Deprecated</Badge>}
        </DescriptionItem>
        <DescriptionItem label="Lowest role">{formatEnum(type.minRole)}</DescriptionItem>
        <DescriptionItem label="In the feed">
          <Link href={`/events?type=${type.name}`}>See recent events</Link>
        </DescriptionItem>
      </dl>
      {(["example", "schema"] as const).map((field) => (
        <section key={field} className="section">
          <h3>{formatEnum(field.toUpperCase())} of data</h3>
          {type[field] == null ? (
            <p className="muted">This type has no {field}.</p>
          ) : (
            <CodeBlock text={JSON.stringify(type[field])} subject={field} />
          )}
        </section>
      ))}
    </Dialog>
  );
}
