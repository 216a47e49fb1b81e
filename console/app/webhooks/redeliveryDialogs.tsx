import { useState, type ReactNode } from "react";
import { CancelRedeliveriesDocument, PauseWebhookDocument } from "../api/generated";
import { useApiMutation } from "../api/queries";
import { RadioGroup } from "../ui/choices";
import { FormDialog } from "../ui/Dialog";
import { showToast } from "../ui/Toast";
import type { WebhookDialogProps } from "./dialogs";
import { formatRedeliveries } from "./health";

const requeueHint = "They are logged as skipped. “Redeliver failed” can queue them again.";

/** Pauses a webhook that has queued redeliveries, which a pause alone does not stop. */
export function PauseDialog({ webhook: { id, backlog }, onClose }: WebhookDialogProps): ReactNode {
  const [choice, setChoice] = useState<"cancel" | "keep">("cancel");
  const pause = useApiMutation(PauseWebhookDocument, ({ cancelRedeliveries: cancelledCount }) => {
    onClose();
    showToast(cancelledCount ? `Paused, and cancelled ${formatRedeliveries(cancelledCount)}` : "Paused");
  });
  return (
    <FormDialog
      title="Pause this webhook?"
      submitLabel="Pause"
      mutation={pause}
      onSubmit={() => pause.mutate({ id, cancelRedeliveries: choice === "cancel" })}
      onClose={onClose}
    >
      <p>New events will wait until you resume.</p>
      <RadioGroup
        label={`Queued: ${formatRedeliveries(backlog.redeliveryCount)}`}
        value={choice}
        onChange={setChoice}
        choices={[
          { value: "cancel", label: "Cancel the redeliveries", hint: requeueHint },
          { value: "keep", label: "Keep sending them", hint: "They are sent while the webhook is paused." },
        ]}
      />
    </FormDialog>
  );
}

export function CancelRedeliveriesDialog({ webhook: { id, backlog }, onClose }: WebhookDialogProps): ReactNode {
  const cancel = useApiMutation(CancelRedeliveriesDocument, ({ cancelRedeliveries: cancelledCount }) => {
    onClose();
    showToast(cancelledCount > 0 ? `Cancelled ${formatRedeliveries(cancelledCount)}` : "There was nothing to cancel");
  });
  return (
    <FormDialog
      title="Cancel the queued redeliveries?"
      submitLabel="Cancel redeliveries"
      closeLabel="Keep them"
      mutation={cancel}
      onSubmit={() => cancel.mutate({ id })}
      onClose={onClose}
    >
      <p>
        This cancels <strong>{formatRedeliveries(backlog.redeliveryCount)}</strong>. {requeueHint}
      </p>
    </FormDialog>
  );
}
