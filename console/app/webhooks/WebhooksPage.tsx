import { Plus, Webhook } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { WebhooksDocument, WebhookUpdatedDocument, type OutcomesFragment } from "../api/generated";
import { createRefetcher, useRefetchOnMessage } from "../api/live";
import { useApiQuery } from "../api/queries";
import { useOrganization } from "../shell/session";
import { formatPercent } from "../ui/format";
import { Card, Page, Table } from "../ui/layout";
import { EmptyState, QueryBoundary } from "../ui/states";
import { Bars } from "./charts";
import { BacklogCell, WebhookBadge } from "./health";
import { lastDay, useRangeStart } from "./timeRanges";

const refetchers = [createRefetcher(WebhooksDocument, 1_000)];

const createLink = (
  <Link href="/webhooks/new" className="button primary">
    <Plus />
    New webhook
  </Link>
);

export function WebhooksPage(): ReactNode {
  const organizationId = useOrganization().id;
  const since = useRangeStart(lastDay);
  const result = useApiQuery(
    WebhooksDocument,
    { organizationId, since },
    { refetchIntervalMs: 3_000, keepPreviousResult: true },
  );
  useRefetchOnMessage(WebhookUpdatedDocument, { organizationId }, refetchers);

  return (
    <Page
      title="Webhooks"
      subtitle="Each webhook sends your events to a URL, signed and in order."
      actions={result.data?.webhooks.length ? createLink : undefined}
    >
      <Card>
        <QueryBoundary result={result}>
          {({ webhooks }) =>
            webhooks.length === 0 ? (
              <EmptyState icon={Webhook} title="No webhooks yet" action={createLink}>
                Enter a URL and choose your events. You can send it a test straight away.
              </EmptyState>
            ) : (
              <Table className="webhooks" columns={["Webhook", "Status", "Backlog", "Successful requests, 24 hours"]}>
                {webhooks.map((webhook) => (
                  <tr key={webhook.id}>
                    <td>
                      <Link href={`/webhooks/${webhook.id}`} className="row-link truncate">
                        {webhook.name}
                      </Link>
                      <code className="hint truncate">{webhook.url}</code>
                    </td>
                    <td>
                      <WebhookBadge webhook={webhook} />
                    </td>
                    <td>
                      <BacklogCell backlog={webhook.backlog} />
                    </td>
                    <td>
                      <SuccessRate buckets={webhook.stats} />
                    </td>
                  </tr>
                ))}
              </Table>
            )
          }
        </QueryBoundary>
      </Card>
    </Page>
  );
}

function SuccessRate({ buckets }: { buckets: OutcomesFragment[] }): ReactNode {
  const succeeded = buckets.reduce((sum, bucket) => sum + bucket.succeeded, 0);
  const total = buckets.reduce((sum, bucket) => sum + bucket.failed, succeeded);
  if (total === 0) return <span className="muted">Nothing sent</span>;
  return (
    <div className="sparkline">
      <span>{formatPercent(succeeded, total)}</span>
      <Bars buckets={buckets} />
    </div>
  );
}
