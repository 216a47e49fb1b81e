import { useState, type ReactNode } from "react";
import { Link } from "wouter";
import {
  DeliveriesDocument,
  DeliveryDocument,
  DeliveryUpdatedDocument,
  WebhookDocument,
  WebhookStatsDocument,
  WebhookUpdatedDocument,
  type WebhookFragment,
} from "../api/generated";
import { createRefetcher, useRefetchOnMessage } from "../api/live";
import { useApiQuery } from "../api/queries";
import { DeliveryDrawer } from "../deliveries/DeliveryDrawer";
import { DeliveryLog } from "../deliveries/DeliveryLog";
import { describeAccess } from "../shell/access";
import { useOrganization } from "../shell/session";
import { CopyableText } from "../ui/Code";
import { pluralize } from "../ui/format";
import { Card, Chips, DescriptionItem, Page } from "../ui/layout";
import { NotFound, QueryBoundary } from "../ui/states";
import { CalendarDate, Timestamp } from "../ui/Time";
import { useUrlState } from "../ui/urlState";
import { Activity } from "./Activity";
import { ResumeDialog } from "./dialogs";
import { WebhookBadge } from "./health";
import { HealthAlert } from "./HealthAlert";
import { WebhookActions } from "./WebhookActions";

const refetchWebhook = createRefetcher(WebhookDocument, 1_000);
const webhookRefetchers = [refetchWebhook];
const deliveryRefetchers = [
  refetchWebhook,
  createRefetcher(DeliveriesDocument, 500),
  createRefetcher(DeliveryDocument, 1_000),
  createRefetcher(WebhookStatsDocument, 2_000),
];

const backLink = { href: "/webhooks", label: "Webhooks" };

/** Loads a webhook of the current organization, and renders a placeholder page until it is available. */
export function WebhookLoader({
  id,
  children,
}: {
  id: string;
  children: (webhook: WebhookFragment) => ReactNode;
}): ReactNode {
  const organizationId = useOrganization().id;
  // Poll, because a stopped webhook's backlog grows without any subscription message.
  const result = useApiQuery(WebhookDocument, { id }, { refetchIntervalMs: 3_000 });
  const webhook = result.data?.webhook;
  if (webhook?.organizationId === organizationId) return children(webhook);
  return (
    <Page title="Webhook" back={backLink}>
      <Card>
        <QueryBoundary result={result}>{() => <NotFound subject="webhook" />}</QueryBoundary>
      </Card>
    </Page>
  );
}

export function WebhookPage({ id }: { id: string }): ReactNode {
  return <WebhookLoader id={id}>{(webhook) => <LiveWebhook webhook={webhook} />}</WebhookLoader>;
}

function LiveWebhook({ webhook }: { webhook: WebhookFragment }): ReactNode {
  const urlState = useUrlState();
  const [isResumeDialogOpen, setResumeDialogOpen] = useState(false);
  useRefetchOnMessage(WebhookUpdatedDocument, { organizationId: webhook.organizationId }, webhookRefetchers);
  useRefetchOnMessage(DeliveryUpdatedDocument, { webhookId: webhook.id }, deliveryRefetchers);

  const deliveryId = urlState.get("delivery");
  return (
    <Page
      title={webhook.name}
      back={backLink}
      badge={<WebhookBadge webhook={webhook} />}
      subtitle={<code>{webhook.url}</code>}
      actions={<WebhookActions webhook={webhook} />}
    >
      <HealthAlert webhook={webhook} onResume={() => setResumeDialogOpen(true)} />
      <Activity webhook={webhook} />
      <div className="with-aside">
        <DeliveryLog webhookId={webhook.id} />
        <Details webhook={webhook} />
      </div>
      {isResumeDialogOpen && <ResumeDialog webhook={webhook} onClose={() => setResumeDialogOpen(false)} />}
      {deliveryId && <DeliveryDrawer id={deliveryId} onClose={() => urlState.navigate({ delivery: "" })} />}
    </Page>
  );
}

function Details({ webhook }: { webhook: WebhookFragment }): ReactNode {
  const { collections, tags, condition, headerNames, requestsPerSecond, batchSize, previousSecretExpiresAt } = webhook;
  return (
    <Card title="Details" padded>
      <dl className="description-list stacked">
        <DescriptionItem label="Event types">
          <Chips values={webhook.eventTypes} />
        </DescriptionItem>
        <DescriptionItem label="Collections">{collections && <Chips values={collections} />}</DescriptionItem>
        <DescriptionItem label="Tags">{tags && <Chips values={tags} />}</DescriptionItem>
        <DescriptionItem label="Condition">{condition && <code>{condition}</code>}</DescriptionItem>
        <DescriptionItem label="Access">{describeAccess(webhook.access)}</DescriptionItem>
        <DescriptionItem label="Payload">
          {webhook.payloadMode === "FULL" ? "Full" : "Thin, without data"}
        </DescriptionItem>
        <DescriptionItem label="Custom headers">
          {headerNames.length > 0 && <Chips values={headerNames} />}
        </DescriptionItem>
        <DescriptionItem label="Rate limit">
          {requestsPerSecond && `${pluralize(requestsPerSecond, "request")} a second`}
        </DescriptionItem>
        <DescriptionItem label="Batches">{batchSize > 1 && `Up to ${pluralize(batchSize, "event")}`}</DescriptionItem>
        <DescriptionItem label="Previous secret signs until">
          {previousSecretExpiresAt && <Timestamp dateTime={previousSecretExpiresAt} />}
        </DescriptionItem>
        <DescriptionItem label="Created">
          <CalendarDate dateTime={webhook.createdAt} />
        </DescriptionItem>
        <DescriptionItem label="ID">
          <CopyableText text={webhook.id} subject="webhook ID" />
        </DescriptionItem>
      </dl>
      <Link href={`/events?webhook=${webhook.id}`}>See the events that match</Link>
    </Card>
  );
}
