import { ChevronLeft } from "lucide-react";
import { useId, type ReactNode } from "react";
import { Link } from "wouter";

interface PageProps {
  title: string;
  /** Rendered next to the title. */
  badge?: ReactNode;
  subtitle?: ReactNode;
  back?: { href: string; label: string };
  actions?: ReactNode;
  narrow?: boolean;
  children: ReactNode;
}

export function Page({ title, badge, subtitle, back, actions, narrow, children }: PageProps): ReactNode {
  return (
    <div className={narrow ? "page narrow" : "page"}>
      <title>{`${title} · Hookline`}</title>
      <header className="page-header">
        <div className="page-heading">
          {back && (
            <Link href={back.href} className="back-link">
              <ChevronLeft />
              <span className="truncate">{back.label}</span>
            </Link>
          )}
          <div className="page-title">
            <h1>{title}</h1>
            {badge}
          </div>
          {subtitle && <div className="muted">{subtitle}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

interface CardProps {
  title?: string;
  actions?: ReactNode;
  /** Adds padding around the content. Omit it for tables. */
  padded?: boolean;
  children: ReactNode;
}

export function Card({ title, actions, padded, children }: CardProps): ReactNode {
  const titleId = useId();
  return (
    <section className="card" aria-labelledby={title && titleId}>
      {title && (
        <header>
          <h2 id={titleId}>{title}</h2>
          {actions}
        </header>
      )}
      {padded ? <div className="card-body stack">{children}</div> : children}
    </section>
  );
}

export type BadgeVariant = "success" | "warning" | "error" | "neutral";

export function Badge({ variant = "neutral", children }: { variant?: BadgeVariant; children: ReactNode }): ReactNode {
  return <span className={`badge ${variant}`}>{children}</span>;
}

export function Chips({ values }: { values: string[] }): ReactNode {
  return (
    <span className="chips">
      {values.map((value) => (
        <span key={value} className="chip">
          {value}
        </span>
      ))}
    </span>
  );
}

/** One term and value of a `dl.description-list`. It renders nothing if children is empty. */
export function DescriptionItem({ label, children }: { label: string; children: ReactNode }): ReactNode {
  if (!children) return null;
  return (
    <div>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </div>
  );
}

interface TableProps {
  /** The CSS class that sets the column widths and the layout in a narrow viewport. */
  className: string;
  columns: string[];
  children: ReactNode;
}

export function Table({ className, columns, children }: TableProps): ReactNode {
  return (
    <table className={className}>
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column} scope="col">
              {column}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}
