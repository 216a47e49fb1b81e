import { Link2Off, LogIn } from "lucide-react";
import { useState, type ReactNode } from "react";
import type { ApiError } from "../api/client";
import icon from "../icon.svg";
import { Button } from "../ui/Button";
import { EmptyState, ErrorState, LoadingSkeleton } from "../ui/states";
import { OperatorRoutes, OrganizationRoutes } from "./routes";
import { SessionContext, useSessionQuery } from "./session";

export function App({ linkError }: { linkError: ApiError | undefined }): ReactNode {
  const { data: session, error, refetch } = useSessionQuery();
  const [linkDismissed, setLinkDismissed] = useState(false);

  // An existing session may belong to another user, so falling back to it requires confirmation.
  if (linkError && !linkDismissed) {
    const isLinkInvalid = linkError.code === "auth.required";
    const continueButton = session && (
      <Button onClick={() => setLinkDismissed(true)}>
        Continue as {session.viewer.name} ({session.viewer.organization?.name ?? "operator"})
      </Button>
    );
    return (
      <UnauthenticatedLayout title="Sign-in failed">
        <EmptyState
          icon={Link2Off}
          title={isLinkInvalid ? "This link was used or has expired" : "Sign-in failed"}
          action={continueButton}
        >
          {isLinkInvalid
            ? "A link works once, for 10 minutes. Go back to the application that sent you here for a new one."
            : `${linkError.message} Then open the link again.`}
        </EmptyState>
      </UnauthenticatedLayout>
    );
  }

  if (session === undefined) {
    return (
      <UnauthenticatedLayout title="Console">
        {error ? <ErrorState error={error} onRetry={() => void refetch()} /> : <LoadingSkeleton />}
      </UnauthenticatedLayout>
    );
  }

  if (session === null) {
    return (
      <UnauthenticatedLayout title="Signed out">
        <EmptyState icon={LogIn} title="You are signed out">
          Open the console from your application to sign in. If you run this server, <code>hookline login</code> prints
          a link.
        </EmptyState>
      </UnauthenticatedLayout>
    );
  }

  const { organization } = session.viewer;
  return (
    <SessionContext value={session}>
      {organization ? <OrganizationRoutes organization={organization} /> : <OperatorRoutes />}
    </SessionContext>
  );
}

/** The layout of pages that are rendered without a session. */
function UnauthenticatedLayout({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <main className="unauthenticated-layout">
      <title>{`${title} · Hookline`}</title>
      <h1 className="brand">
        <img src={icon} alt="" />
        Hookline
      </h1>
      <div className="card">{children}</div>
    </main>
  );
}
