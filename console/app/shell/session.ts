import { useQuery } from "@tanstack/react-query";
import { createContext, use } from "react";
import { executeOperation, sendRequest, type ApiError } from "../api/client";
import { SessionDocument, type OrganizationFragment, type Scope, type SessionQuery } from "../api/generated";
import { sessionQueryKey, type QueryResult } from "../api/queries";

const sessionPath = "/console/session";

function getLinkToken(): string | null {
  return new URLSearchParams(location.hash.slice(1)).get("token");
}

/** Exchanges the token in the URL fragment, if any, for a session cookie. Returns the error if that fails. */
export async function redeemLinkToken(): Promise<ApiError | undefined> {
  // Opening a link in a tab that already shows the console changes only the fragment, without a page load.
  addEventListener("hashchange", () => getLinkToken() !== null && location.reload());

  const token = getLinkToken();
  if (token === null) return undefined;
  history.replaceState(null, "", location.pathname + location.search);
  try {
    await sendRequest(sessionPath, { method: "POST", body: JSON.stringify({ token: token.trim() }) });
    return undefined;
  } catch (error) {
    return error as ApiError;
  }
}

/** Ends the session, and reloads the page to clear its data from memory. */
export async function signOut(): Promise<void> {
  await sendRequest(sessionPath, { method: "DELETE" });
  location.assign("/console");
}

/** Polls the current session. The data is null if the user is not authenticated. */
export function useSessionQuery(): QueryResult<SessionQuery | null> {
  return useQuery({
    queryKey: sessionQueryKey,
    refetchInterval: 10_000,
    queryFn: ({ signal }) =>
      executeOperation(SessionDocument, {}, signal).catch((error: ApiError) => {
        if (error.code === "auth.required") return null;
        throw error;
      }),
  });
}

export const SessionContext = createContext<SessionQuery | null>(null);

export function useSession(): SessionQuery {
  const session = use(SessionContext);
  if (!session) throw new Error("useSession must be called inside a SessionContext provider.");
  return session;
}

export function useHasScope(scope: Scope): boolean {
  const { viewer } = useSession();
  return viewer.operator || viewer.scopes.includes(scope);
}

export const OrganizationContext = createContext<OrganizationFragment | null>(null);

/** Returns the current organization: the user's own, or the one that the operator selected. */
export function useOrganization(): OrganizationFragment {
  const organization = use(OrganizationContext);
  if (!organization) throw new Error("useOrganization must be called inside an OrganizationContext provider.");
  return organization;
}
