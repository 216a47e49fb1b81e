import { CircleAlert, Lock, SearchX, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { ApiError } from "../api/client";
import type { QueryResult } from "../api/queries";
import { Button } from "./Button";

interface EmptyStateProps {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
  action?: ReactNode;
}

/** A placeholder that explains why there is no content. */
export function EmptyState({ icon: Icon, title, children, action }: EmptyStateProps): ReactNode {
  return (
    <div className="empty-state">
      <span className="empty-state-icon">
        <Icon />
      </span>
      <h2>{title}</h2>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function NotFound({ subject, children }: { subject: string; children?: ReactNode }): ReactNode {
  return (
    <EmptyState icon={SearchX} title={`No such ${subject}`}>
      {children ?? "It may have been deleted, or your access may not cover it."}
    </EmptyState>
  );
}

export function LoadingSkeleton(): ReactNode {
  return (
    <div className="loading-skeleton" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

export function ErrorState({ error, onRetry }: { error: ApiError; onRetry: () => void }): ReactNode {
  const isForbidden = ["auth.forbidden", "auth.session_required", "webhooks.feature_disabled"].includes(error.code);
  return (
    <div role="alert">
      <EmptyState
        icon={isForbidden ? Lock : CircleAlert}
        title={isForbidden ? "You do not have access to this" : "This could not be loaded"}
        action={!isForbidden && <Button onClick={onRetry}>Try again</Button>}
      >
        {error.message}
      </EmptyState>
    </div>
  );
}

/** Renders a query's loading state, error or data. After a retryable error, the cached data stays visible. */
export function QueryBoundary<D>({
  result,
  children,
}: {
  result: QueryResult<D>;
  children: (data: D) => ReactNode;
}): ReactNode {
  const { data, error } = result;
  if (error && (data === undefined || !error.isRetryable)) {
    return <ErrorState error={error} onRetry={() => void result.refetch()} />;
  }
  return data === undefined ? <LoadingSkeleton /> : children(data);
}
