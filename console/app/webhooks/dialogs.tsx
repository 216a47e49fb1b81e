import { useState, type ReactNode } from "react";
import { useLocation } from "wouter";
import {
  DeleteWebhookDocument,
  RedeliverFailedDocument,
  ReplayEventsDocument,
  ResumeWebhookDocument,
  RotateSecretDocument,
  type ResumeFrom,
  type WebhookFragment,
} from "../api/generated";
import { useApiMutation } from "../api/queries";
import { RadioGroup, SelectField } from "../ui/choices";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Form";
import { pluralize, toIsoTimestamp } from "../ui/format";
import { showToast } from "../ui/Toast";
import { formatBacklogEvents, hasBacklog } from "./health";

export interface WebhookDialogProps {
  webhook: WebhookFragment;
  onClose: () => void;
}

export function ResumeDialog({ webhook: { id, backlog }, onClose }: WebhookDialogProps): ReactNode {
  const [from, setFrom] = useState<ResumeFrom>("BACKLOG");
  const resume = useApiMutation(ResumeWebhookDocument, () => {
    onClose();
    showToast("Resumed");
  });
  return (
    <FormDialog
      title="Resume this webhook?"
      submitLabel={from === "NOW" ? "Drop and resume" : "Resume"}
      danger={from === "NOW"}
      mutation={resume}
      onSubmit={() => resume.mutate({ id, from })}
      onClose={onClose}
    >
      {hasBacklog(backlog) ? (
        <RadioGroup
          label={`Waiting: ${formatBacklogEvents(backlog)}`}
          value={from}
          onChange={setFrom}
          choices={[
            { value: "BACKLOG", label: "Send what is waiting", hint: "It is sent immediately, in order." },
            { value: "NOW", label: "Drop what is waiting", hint: "Only new events are sent. The log notes the gap." },
          ]}
        />
      ) : (
        <p>No events are waiting. New ones will be sent as they happen.</p>
      )}
    </FormDialog>
  );
}

const overlapChoices = [
  { value: "0", label: "Immediately" },
  { value: "3600", label: "In 1 hour" },
  { value: "86400", label: "In 24 hours" },
  { value: "604800", label: "In 7 days" },
];

export function RotateDialog({
  webhook,
  onClose,
  onSecret,
}: WebhookDialogProps & { onSecret: (secret: string) => void }): ReactNode {
  const [overlap, setOverlap] = useState("86400");
  const rotate = useApiMutation(RotateSecretDocument, (data) => {
    onClose();
    onSecret(data.rotateWebhookSecret.secret);
  });
  return (
    <FormDialog
      title="Rotate the signing secret?"
      submitLabel="Rotate secret"
      mutation={rotate}
      onSubmit={() => rotate.mutate({ id: webhook.id, overlapSeconds: Number(overlap) })}
      onClose={onClose}
    >
      <p>
        You get a new secret. Until the current one is retired, each request is signed with both. Earlier secrets keep
        their own deadlines.
      </p>
      <SelectField
        name="overlapSeconds"
        label="Retire the current secret"
        hint="Choose “Immediately” if a secret has leaked. That retires the earlier ones too."
        value={overlap}
        choices={overlapChoices}
        onChange={setOverlap}
      />
    </FormDialog>
  );
}

export function RedeliverFailedDialog({ webhook, onClose }: WebhookDialogProps): ReactNode {
  const [since, setSince] = useState("");
  const redeliver = useApiMutation(RedeliverFailedDocument, ({ redeliverFailed: queuedCount }) => {
    onClose();
    showToast(queuedCount > 0 ? `Redelivering ${pluralize(queuedCount, "event")}` : "There was nothing to redeliver");
  });
  return (
    <FormDialog
      title="Redeliver failed events?"
      submitLabel="Redeliver"
      mutation={redeliver}
      onSubmit={() => redeliver.mutate({ id: webhook.id, since: toIsoTimestamp(since) })}
      onClose={onClose}
    >
      <p>
        Each event that was dead-lettered or skipped, and has not been delivered since, is sent once more, oldest first.
      </p>
      <TextField
        name="since"
        label="Since"
        hint="In your time zone. Leave it blank for the whole log."
        type="datetime-local"
        optional
        value={since}
        onChange={setSince}
      />
    </FormDialog>
  );
}

export function ReplayDialog({ webhook, onClose }: WebhookDialogProps): ReactNode {
  const [since, setSince] = useState("");
  const replay = useApiMutation(ReplayEventsDocument, () => {
    onClose();
    showToast(webhook.status === "ACTIVE" ? "Replaying" : "The replay begins when you resume");
  });
  return (
    <FormDialog
      title="Replay events?"
      submitLabel="Replay"
      mutation={replay}
      onSubmit={() => replay.mutate({ id: webhook.id, since: toIsoTimestamp(since) ?? since })}
      onClose={onClose}
    >
      <p>
        Every matching event from this time on is sent again, in order, <strong>also those already delivered</strong>.
        They keep their IDs, and new events wait behind them.
      </p>
      <TextField
        name="since"
        label="Since"
        hint="In your time zone."
        type="datetime-local"
        value={since}
        onChange={setSince}
      />
    </FormDialog>
  );
}

export function DeleteDialog({ webhook, onClose }: WebhookDialogProps): ReactNode {
  const [, navigate] = useLocation();
  const remove = useApiMutation(DeleteWebhookDocument, () => {
    navigate("/webhooks", { replace: true });
    showToast("Webhook deleted");
  });
  return (
    <FormDialog
      title="Delete this webhook?"
      submitLabel="Delete webhook"
      danger
      mutation={remove}
      onSubmit={() => remove.mutate({ id: webhook.id })}
      onClose={onClose}
    >
      <p>
        <strong>{webhook.name}</strong> stops permanently, and its secret and delivery log are deleted. This cannot be
        undone.
      </p>
      {hasBacklog(webhook.backlog) && <p>It has yet to receive {formatBacklogEvents(webhook.backlog)}.</p>}
    </FormDialog>
  );
}
