import { useState, type ReactNode } from "react";
import { CreateApiKeyDocument, type AccessFragment, type Scope } from "../api/generated";
import { useApiMutation } from "../api/queries";
import { AccessFields } from "../shell/access";
import { useSession } from "../shell/session";
import { ChoiceInput } from "../ui/choices";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Form";
import { toIsoTimestamp } from "../ui/format";

export const scopeLabels: Record<Scope, string> = {
  EVENTS_PUBLISH: "Publish events",
  EVENTS_READ: "Read events",
  WEBHOOKS_MANAGE: "Manage webhooks",
};

const catalogOnlyHint = "Only the catalog: here the feed is for those who manage webhooks.";

interface CreateKeyDialogProps {
  /** Null creates a publishing key for all organizations. */
  organizationId: string | null;
  onToken: (token: string) => void;
  onClose: () => void;
}

export function CreateKeyDialog({ organizationId, onToken, onClose }: CreateKeyDialogProps): ReactNode {
  const { policy } = useSession();
  const [name, setName] = useState("");
  const [scopes, setScopes] = useState<Scope[]>(organizationId === null ? ["EVENTS_PUBLISH"] : ["EVENTS_READ"]);
  const [access, setAccess] = useState<AccessFragment>({ role: "VIEWER", dataProfile: null, collections: null });
  const [expiresAt, setExpiresAt] = useState("");
  const create = useApiMutation(CreateApiKeyDocument, (data) => {
    onClose();
    onToken(data.createApiKey.token);
  });

  const availableScopes = (Object.keys(scopeLabels) as Scope[]).filter(
    (scope) => scope !== "WEBHOOKS_MANAGE" || !policy.sessionsOnly,
  );
  const hasReadAccess = scopes.some((scope) => scope !== "EVENTS_PUBLISH");

  function toggleScope(scope: Scope, granted: boolean): void {
    setScopes(granted ? [...scopes, scope] : scopes.filter((other) => other !== scope));
    if (granted && scope === "WEBHOOKS_MANAGE") setAccess({ ...access, role: "ADMIN" });
  }

  function createKey(): void {
    const owner = organizationId === null ? { allOrganizations: true } : { organizationId };
    create.mutate({
      input: {
        ...owner,
        name,
        scopes,
        access: hasReadAccess ? access : undefined,
        expiresAt: toIsoTimestamp(expiresAt),
      },
    });
  }

  return (
    <FormDialog title="New key" submitLabel="Create key" mutation={create} onSubmit={createKey} onClose={onClose}>
      <TextField name="name" label="Name" hint="What will use it." value={name} onChange={setName} />
      {organizationId !== null && (
        <fieldset className="field">
          <legend className="field-label">Scopes</legend>
          {availableScopes.map((scope) => (
            <ChoiceInput
              key={scope}
              label={scopeLabels[scope]}
              hint={scope === "EVENTS_READ" && policy.managersOnlyFeed && catalogOnlyHint}
              checked={scopes.includes(scope)}
              onChange={({ target }) => toggleScope(scope, target.checked)}
            />
          ))}
        </fieldset>
      )}
      {hasReadAccess && <AccessFields value={access} onChange={setAccess} />}
      <TextField
        name="expiresAt"
        label="Expires"
        hint="In your time zone. Leave it blank for never."
        type="datetime-local"
        optional
        value={expiresAt}
        onChange={setExpiresAt}
      />
    </FormDialog>
  );
}
