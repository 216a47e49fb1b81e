import { useState, type ReactNode } from "react";
import { useLocation } from "wouter";
import {
  CreateWebhookDocument,
  UpdateWebhookDocument,
  type CreateWebhookMutation,
  type WebhookFragment,
} from "../../api/generated";
import { useApiMutation } from "../../api/queries";
import { useOrganization, useSession } from "../../shell/session";
import { SecretDialog } from "../../ui/Dialog";
import { Page } from "../../ui/layout";
import { showToast } from "../../ui/Toast";
import { WebhookLoader } from "../WebhookPage";
import { createEmptyDraft, toCreateInput, toDraft, toUpdateInput } from "./draft";
import { WebhookForm } from "./WebhookForm";

export function CreateWebhookPage(): ReactNode {
  const { viewer, policy } = useSession();
  const organizationId = useOrganization().id;
  const [, navigate] = useLocation();
  const [created, setCreated] = useState<CreateWebhookMutation["createWebhook"]>();
  const create = useApiMutation(CreateWebhookDocument, (data) => setCreated(data.createWebhook));

  return (
    <Page title="New webhook" back={{ href: "/webhooks", label: "Webhooks" }} narrow>
      <WebhookForm
        initialDraft={createEmptyDraft(viewer.access)}
        cancelHref="/webhooks"
        mutation={create}
        onSubmit={(draft) => create.mutate({ input: { ...toCreateInput(draft), organizationId } })}
      />
      {created && (
        <SecretDialog
          title="Your signing secret"
          subject="secret"
          secret={created.secret}
          onClose={() => navigate(`/webhooks/${created.webhook.id}`, { replace: true })}
        >
          Your receiver needs it to check the <code>webhook-signature</code> or{" "}
          <code>{policy.headerPrefix}-Signature</code> header of each request.
        </SecretDialog>
      )}
    </Page>
  );
}

export function EditWebhookPage({ id }: { id: string }): ReactNode {
  return <WebhookLoader id={id}>{(webhook) => <EditWebhook webhook={webhook} />}</WebhookLoader>;
}

function EditWebhook({ webhook }: { webhook: WebhookFragment }): ReactNode {
  const href = `/webhooks/${webhook.id}`;
  const [, navigate] = useLocation();
  const [initialDraft] = useState(() => toDraft(webhook));
  const update = useApiMutation(UpdateWebhookDocument, () => {
    navigate(href, { replace: true });
    showToast("Changes saved");
  });

  return (
    <Page
      title="Edit webhook"
      back={{ href, label: webhook.name }}
      subtitle="Changes apply to everything not yet sent."
      narrow
    >
      <WebhookForm
        initialDraft={initialDraft}
        storedWebhook={webhook}
        cancelHref={href}
        mutation={update}
        onSubmit={(draft) => update.mutate({ id: webhook.id, input: toUpdateInput(initialDraft, draft) })}
      />
    </Page>
  );
}
