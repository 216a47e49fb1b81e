import type { ReactNode } from "react";
import { SkipDeliveryDocument } from "../api/generated";
import { useApiMutation } from "../api/queries";
import { FormDialog } from "../ui/Dialog";

export function SkipDialog({ deliveryId, onClose }: { deliveryId: string; onClose: () => void }): ReactNode {
  const skip = useApiMutation(SkipDeliveryDocument, onClose);
  return (
    <FormDialog
      title="Skip this event?"
      submitLabel="Skip event"
      danger
      mutation={skip}
      onSubmit={() => skip.mutate({ id: deliveryId })}
      onClose={onClose}
    >
      <p>
        It is not retried again, and the events behind it go ahead without it. You can redeliver it later, but it will
        then arrive out of order.
      </p>
    </FormDialog>
  );
}
