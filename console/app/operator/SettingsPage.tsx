import { Trash2 } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useLocation } from "wouter";
import { DeleteOrganizationDocument, UpdateOrganizationDocument } from "../api/generated";
import { useApiMutation } from "../api/queries";
import { useOrganization } from "../shell/session";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Form, TextField } from "../ui/Form";
import { Card, Page } from "../ui/layout";
import { showToast } from "../ui/Toast";
import { OrganizationFields, type OrganizationDraft } from "./OrganizationFields";

export function SettingsPage(): ReactNode {
  const organization = useOrganization();
  const [draft, setDraft] = useState<OrganizationDraft>(organization);
  const [isDeleteDialogOpen, setDeleteDialogOpen] = useState(false);
  const update = useApiMutation(UpdateOrganizationDocument, () => showToast("Changes saved"));

  function saveChanges(): void {
    // Omit an unchanged plan: sending it would make an inherited default plan explicit.
    const plan = draft.plan === organization.plan ? undefined : draft.plan;
    update.mutate({ id: organization.id, input: { name: draft.name, adminEmails: draft.adminEmails, plan } });
  }

  return (
    <Page title="Settings" subtitle={`Organization ID ${organization.id}`} narrow>
      <Card title="Organization" padded>
        <Form
          error={update.error}
          onSubmit={saveChanges}
          buttons={
            <Button type="submit" variant="primary" isPending={update.isPending}>
              Save changes
            </Button>
          }
        >
          <OrganizationFields value={draft} onChange={setDraft} />
        </Form>
      </Card>
      <Card title="Delete this organization" padded>
        <p className="muted">Stops its deliveries and deletes its keys, webhooks, events and logs.</p>
        <div>
          <Button icon={Trash2} onClick={() => setDeleteDialogOpen(true)}>
            Delete organization…
          </Button>
        </div>
      </Card>
      {isDeleteDialogOpen && <DeleteDialog onClose={() => setDeleteDialogOpen(false)} />}
    </Page>
  );
}

function DeleteDialog({ onClose }: { onClose: () => void }): ReactNode {
  const { id, name } = useOrganization();
  const [, navigate] = useLocation();
  const [inputText, setInputText] = useState("");
  const remove = useApiMutation(DeleteOrganizationDocument, () => {
    navigate("~/console/organizations", { replace: true });
    showToast("Organization deleted");
  });
  return (
    <FormDialog
      title="Delete this organization?"
      submitLabel="Delete organization"
      danger
      mutation={remove}
      onSubmit={() => remove.mutate({ id })}
      onClose={onClose}
    >
      <p>
        All keys, webhooks, events and logs of <strong>{name}</strong> are deleted. This cannot be undone.
      </p>
      <TextField
        name="confirmation"
        label={`Type its ID, ${id}, to confirm`}
        ref={(input) => input?.setCustomValidity(inputText.trim() === id ? "" : `Type ${id} to confirm.`)}
        value={inputText}
        onChange={setInputText}
      />
    </FormDialog>
  );
}
