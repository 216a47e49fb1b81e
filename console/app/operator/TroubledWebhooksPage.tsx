import { CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { TroubledWebhooksDocument } from "../api/generated";
import { useApiQuery } from "../api/queries";
import { formatOutcome } from "../deliveries/outcome";
import { Card, Page, Table } from "../ui/layout";
import { EmptyState, QueryBoundary } from "../ui/states";
import { RelativeTime } from "../ui/Time";
import { BacklogCell, describeStatus, WebhookBadge } from "../webhooks/health";
import { getOrganizationPath } from "./paths";

const pageSize = 50;

export function TroubledWebhooksPage(): ReactNode {
  const result = useApiQuery(TroubledWebhooksDocument, { first: pageSize }, { refetchIntervalMs: 5_000 });
  return (
    <Page title="Troubled webhooks" subtitle="Stopped or retrying, across all organizations, longest first.">
      <Card>
        <QueryBoundary result={result}>
          {({ troubledWebhooks }) =>
            troubledWebhooks.length === 0 ? (
              <EmptyState
                icon={CircleCheck}
                title="No webhook is in trouble"
                action={
                  <Link href="/organizations" className="button">
                    Open an organization
                  </Link>
                }
              >
                One that is stopped or retrying will show up here.
              </EmptyState>
            ) : (
              <Table className="troubled-webhooks" columns={["Webhook", "Status", "Backlog", "Cause"]}>
                {troubledWebhooks.map((webhook) => {
                  const blockingDelivery = webhook.backlog.blockedBy;
                  const attempt = blockingDelivery?.attempts.at(-1);
                  const { organization } = webhook;
                  return (
                    <tr key={webhook.id}>
                      <td>
                        <Link
                          href={`${getOrganizationPath(organization.id)}/webhooks/${webhook.id}`}
                          className="row-link truncate"
                        >
                          {webhook.name}
                        </Link>
                        <span className="hint truncate">{organization.name}</span>
                      </td>
                      <td>
                        <WebhookBadge webhook={webhook} />
                      </td>
                      <td>
                        <BacklogCell backlog={webhook.backlog} />
                      </td>
                      <td>
                        {attempt && <div>{formatOutcome(attempt)}</div>}
                        <div className="hint">
                          {webhook.status === "ACTIVE" && blockingDelivery?.nextAttemptAt ? (
                            <>
                              Next retry <RelativeTime dateTime={blockingDelivery.nextAttemptAt} />
                            </>
                          ) : (
                            describeStatus(webhook)
                          )}
                        </div>
                      </td>
                    </tr>
                  );
                })}
              </Table>
            )
          }
        </QueryBoundary>
      </Card>
      {result.data?.troubledWebhooks.length === pageSize && (
        <p className="muted">Only the first {pageSize} are shown.</p>
      )}
    </Page>
  );
}
