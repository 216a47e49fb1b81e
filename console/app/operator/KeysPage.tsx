import { KeyRound, Plus } from "lucide-react";
import { useState, type ReactNode } from "react";
import { ApiKeysDocument, RevokeApiKeyDocument, type ApiKeysQuery } from "../api/generated";
import { useApiMutation, useApiQuery } from "../api/queries";
import { describeAccess } from "../shell/access";
import { Button } from "../ui/Button";
import { FormDialog, SecretDialog } from "../ui/Dialog";
import { Card, Page, Table } from "../ui/layout";
import { EmptyState, QueryBoundary } from "../ui/states";
import { CalendarDate, RelativeTime, useNow } from "../ui/Time";
import { showToast } from "../ui/Toast";
import { CreateKeyDialog, scopeLabels } from "./CreateKeyDialog";

type ApiKey = ApiKeysQuery["apiKeys"][number];

/** Lists an organization's API keys or, if organizationId is null, the publishing keys for all organizations. */
export function KeysPage({ organizationId }: { organizationId: string | null }): ReactNode {
  const result = useApiQuery(ApiKeysDocument, { organizationId });
  const [isCreateDialogOpen, setCreateDialogOpen] = useState(false);
  const [token, setToken] = useState<string>();
  const [keyToRevoke, setKeyToRevoke] = useState<ApiKey>();
  const now = useNow(10_000);

  return (
    <Page
      title={organizationId === null ? "Publishing keys" : "API keys"}
      subtitle={
        organizationId === null
          ? "For your own services: they publish for every organization and can do nothing else."
          : "For programs that publish, read or manage on this organization’s behalf."
      }
      actions={
        <Button variant="primary" icon={Plus} onClick={() => setCreateDialogOpen(true)}>
          New key
        </Button>
      }
    >
      <Card>
        <QueryBoundary result={result}>
          {({ apiKeys }) =>
            apiKeys.length === 0 ? (
              <EmptyState icon={KeyRound} title="No keys yet">
                Give each program its own, so that you can revoke one without stopping the others.
              </EmptyState>
            ) : (
              <Table className="keys" columns={["Key", "Action", "Scopes", "Expires"]}>
                {apiKeys.map((key) => (
                  <tr key={key.id}>
                    <td>
                      <strong className="truncate">{key.name}</strong>
                      <span className="hint">
                        Created <CalendarDate dateTime={key.createdAt} />
                      </span>
                    </td>
                    <td>
                      <Button aria-label={`Revoke ${key.name}`} onClick={() => setKeyToRevoke(key)}>
                        Revoke
                      </Button>
                    </td>
                    <td>
                      <div>{key.scopes.map((scope) => scopeLabels[scope]).join(", ")}</div>
                      {key.scopes.some((scope) => scope !== "EVENTS_PUBLISH") && (
                        <div className="hint">{describeAccess(key.access)}</div>
                      )}
                    </td>
                    <td className="muted">
                      {key.expiresAt ? (
                        <>
                          {Date.parse(key.expiresAt) < now ? "Expired" : "Expires"}{" "}
                          <RelativeTime dateTime={key.expiresAt} />
                        </>
                      ) : (
                        "Never expires"
                      )}
                    </td>
                  </tr>
                ))}
              </Table>
            )
          }
        </QueryBoundary>
      </Card>
      {isCreateDialogOpen && (
        <CreateKeyDialog
          organizationId={organizationId}
          onToken={setToken}
          onClose={() => setCreateDialogOpen(false)}
        />
      )}
      {token && (
        <SecretDialog title="Your new key" subject="key" secret={token} onClose={() => setToken(undefined)}>
          Send it as <code>Authorization: Bearer …</code>.
        </SecretDialog>
      )}
      {keyToRevoke && <RevokeDialog apiKey={keyToRevoke} onClose={() => setKeyToRevoke(undefined)} />}
    </Page>
  );
}

function RevokeDialog({ apiKey, onClose }: { apiKey: ApiKey; onClose: () => void }): ReactNode {
  const revoke = useApiMutation(RevokeApiKeyDocument, () => {
    onClose();
    showToast("Key revoked");
  });
  return (
    <FormDialog
      title="Revoke this key?"
      submitLabel="Revoke key"
      danger
      mutation={revoke}
      onSubmit={() => revoke.mutate({ id: apiKey.id })}
      onClose={onClose}
    >
      <p>
        Whatever uses <strong>{apiKey.name}</strong> is rejected within 5 seconds. This cannot be undone.
      </p>
    </FormDialog>
  );
}
