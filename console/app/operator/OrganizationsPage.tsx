import { Building2, Plus, SearchX } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { CreateOrganizationDocument, OrganizationsDocument } from "../api/generated";
import { useApiMutation, useApiQuery } from "../api/queries";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Form";
import { Card, Page, Table } from "../ui/layout";
import { FilterInput, Pagination } from "../ui/lists";
import { EmptyState, QueryBoundary } from "../ui/states";
import { CalendarDate } from "../ui/Time";
import { useUrlState } from "../ui/urlState";
import { OrganizationFields, type OrganizationDraft } from "./OrganizationFields";
import { getOrganizationPath } from "./paths";

export function OrganizationsPage(): ReactNode {
  const urlState = useUrlState();
  const [isCreateDialogOpen, setCreateDialogOpen] = useState(false);
  const search = urlState.get("search").trim() || undefined;
  const result = useApiQuery(
    OrganizationsDocument,
    { search, after: urlState.pageCursors.at(-1) },
    { keepPreviousResult: true },
  );
  const pageInfo = result.data?.organizations.pageInfo;

  return (
    <Page
      title="Organizations"
      subtitle="Your customers, each with its own feed, keys and webhooks."
      actions={
        <Button variant="primary" icon={Plus} onClick={() => setCreateDialogOpen(true)}>
          New organization
        </Button>
      }
    >
      <Card>
        <div className="filters" role="search">
          <FilterInput param="search" label="Search" placeholder="Name or ID" />
        </div>
        <QueryBoundary result={result}>
          {({ organizations: { nodes } }) =>
            nodes.length > 0 ? (
              <Table className="organizations" columns={["Organization", "Plan", "Admins", "Created"]}>
                {nodes.map(({ id, name, plan, adminEmails, createdAt }) => (
                  <tr key={id}>
                    <td>
                      <Link href={getOrganizationPath(id)} className="row-link truncate">
                        {name}
                      </Link>
                      <span className="hint truncate">ID {id}</span>
                    </td>
                    <td>
                      <span className="tag">{plan}</span>
                    </td>
                    <td className="muted truncate">{adminEmails.join(", ") || "No address"}</td>
                    <td className="muted">
                      <CalendarDate dateTime={createdAt} />
                    </td>
                  </tr>
                ))}
              </Table>
            ) : search ? (
              <EmptyState icon={SearchX} title="No organization matches" />
            ) : (
              <EmptyState icon={Building2} title="No organizations yet">
                Create one for each of your customers, here or with <code>createOrganization</code>.
              </EmptyState>
            )
          }
        </QueryBoundary>
        <Pagination
          nextCursor={pageInfo?.hasNextPage ? pageInfo.endCursor : null}
          loading={result.isPlaceholderData}
          labels={["Previous", "Next"]}
        />
      </Card>
      {isCreateDialogOpen && <CreateDialog onClose={() => setCreateDialogOpen(false)} />}
    </Page>
  );
}

function CreateDialog({ onClose }: { onClose: () => void }): ReactNode {
  const [, navigate] = useLocation();
  const [id, setId] = useState("");
  const [draft, setDraft] = useState<OrganizationDraft>({ name: "", plan: "", adminEmails: [] });
  const create = useApiMutation(CreateOrganizationDocument, (data) =>
    navigate(getOrganizationPath(data.createOrganization.id)),
  );
  return (
    <FormDialog
      title="New organization"
      submitLabel="Create organization"
      mutation={create}
      onSubmit={() => create.mutate({ input: { ...draft, id: id.trim() || undefined, plan: draft.plan || undefined } })}
      onClose={onClose}
    >
      <OrganizationFields value={draft} onChange={setDraft} includeDefaultPlan />
      <TextField
        name="id"
        label="ID"
        hint="The one that your application already uses. Leave it blank for the next free integer."
        optional
        value={id}
        onChange={setId}
      />
    </FormDialog>
  );
}
