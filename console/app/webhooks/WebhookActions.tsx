import { CircleX, History, KeyRound, Pause, Pencil, RefreshCw, Send, Trash2 } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Link } from "wouter";
import {
  PauseWebhookDocument,
  TestWebhookDocument,
  type DeliveryStatus,
  type TestWebhookMutation,
  type WebhookFragment,
} from "../api/generated";
import { useApiMutation } from "../api/queries";
import { Attempts } from "../deliveries/Attempts";
import { Button } from "../ui/Button";
import { Dialog, SecretDialog } from "../ui/Dialog";
import { Menu } from "../ui/Menu";
import { showToast } from "../ui/Toast";
import { DeleteDialog, RedeliverFailedDialog, ReplayDialog, RotateDialog } from "./dialogs";
import { CancelRedeliveriesDialog, PauseDialog } from "./redeliveryDialogs";

type DialogName = "pause" | "rotate" | "redeliverFailed" | "cancelRedeliveries" | "replay" | "delete";

const testTitles: Partial<Record<DeliveryStatus, string>> = {
  SUCCEEDED: "The test succeeded",
  PENDING: "The test is still waiting",
};

/** The buttons at the top of a webhook's page, and the dialogs that they open. */
export function WebhookActions({ webhook }: { webhook: WebhookFragment }): ReactNode {
  const { id } = webhook;
  const hasRedeliveries = webhook.backlog.redeliveryCount > 0;
  const [openDialog, setOpenDialog] = useState<DialogName>();
  const [secret, setSecret] = useState<string>();
  const [testDelivery, setTestDelivery] = useState<TestWebhookMutation["testWebhook"]>();
  const test = useApiMutation(TestWebhookDocument, (data) => setTestDelivery(data.testWebhook), showToast);
  const pause = useApiMutation(PauseWebhookDocument, () => showToast("Paused. New events will wait."), showToast);
  const dialogProps = { webhook, onClose: () => setOpenDialog(undefined) };

  return (
    <>
      <Button icon={Send} isPending={test.isPending} onClick={() => test.mutate({ id })}>
        Send test
      </Button>
      {webhook.status === "ACTIVE" && (
        <Button
          icon={Pause}
          isPending={pause.isPending}
          onClick={() => (hasRedeliveries ? setOpenDialog("pause") : pause.mutate({ id, cancelRedeliveries: false }))}
        >
          Pause
        </Button>
      )}
      <Link href={`/webhooks/${id}/edit`} className="button">
        <Pencil />
        Edit
      </Link>
      <Menu label="More actions">
        <Button icon={KeyRound} onClick={() => setOpenDialog("rotate")}>
          Rotate secret…
        </Button>
        <Button icon={RefreshCw} onClick={() => setOpenDialog("redeliverFailed")}>
          Redeliver failed…
        </Button>
        {hasRedeliveries && (
          <Button icon={CircleX} onClick={() => setOpenDialog("cancelRedeliveries")}>
            Cancel redeliveries…
          </Button>
        )}
        <Button icon={History} onClick={() => setOpenDialog("replay")}>
          Replay events…
        </Button>
        <Button icon={Trash2} variant="danger" onClick={() => setOpenDialog("delete")}>
          Delete webhook…
        </Button>
      </Menu>

      {openDialog === "pause" && <PauseDialog {...dialogProps} />}
      {openDialog === "rotate" && <RotateDialog {...dialogProps} onSecret={setSecret} />}
      {openDialog === "redeliverFailed" && <RedeliverFailedDialog {...dialogProps} />}
      {openDialog === "cancelRedeliveries" && <CancelRedeliveriesDialog {...dialogProps} />}
      {openDialog === "replay" && <ReplayDialog {...dialogProps} />}
      {openDialog === "delete" && <DeleteDialog {...dialogProps} />}
      {secret && (
        <SecretDialog title="New signing secret" subject="secret" secret={secret} onClose={() => setSecret(undefined)}>
          Give it to your receiver in place of the old one.
        </SecretDialog>
      )}
      {testDelivery && (
        <Dialog title={testTitles[testDelivery.status] ?? "The test failed"} onClose={() => setTestDelivery(undefined)}>
          <p>
            A signed <code>webhook.ping</code>{" "}
            {testDelivery.status === "PENDING" ? "is queued, and the log will show how it ends." : "was sent."}{" "}
            <Link href={`/webhooks/${id}?delivery=${testDelivery.id}`} onClick={() => setTestDelivery(undefined)}>
              See the request
            </Link>
          </p>
          <Attempts attempts={testDelivery.attempts} />
        </Dialog>
      )}
    </>
  );
}
