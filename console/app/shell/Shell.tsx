import { ChevronLeft, LoaderCircle, LogOut, SquareTerminal, type LucideIcon } from "lucide-react";
import { useEffect, useRef, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import type { OrganizationFragment } from "../api/generated";
import { useReconnecting } from "../api/socket";
import icon from "../icon.svg";
import { Button } from "../ui/Button";
import { formatEnum } from "../ui/format";
import { showToast, Toast } from "../ui/Toast";
import { signOut, useSession } from "./session";

export interface Section {
  href: string;
  label: string;
  icon: LucideIcon;
}

interface ShellProps {
  /** Undefined in the operator's view of all organizations. */
  organization?: OrganizationFragment;
  sections: Section[];
  children: ReactNode;
}

export function Shell({ organization, sections, children }: ShellProps): ReactNode {
  const { viewer } = useSession();
  const [path] = useLocation();
  const reconnecting = useReconnecting();
  const mainRef = useRef<HTMLElement>(null);

  // Reset the focus and the scroll position on navigation, as a full page load does.
  useEffect(() => {
    if (!document.querySelector("dialog[open]")) mainRef.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);

  return (
    <div className="shell">
      <header className="sidebar">
        <div className="brand">
          <img src={icon} alt="" />
          <span>Hookline</span>
        </div>
        <div className="scope">
          {organization && viewer.operator ? (
            <Link href="~/console/organizations" className="back-link">
              <ChevronLeft />
              All organizations
            </Link>
          ) : (
            <span className="muted">{organization ? "Organization" : "Operator"}</span>
          )}
          <strong className="truncate">{organization?.name ?? "All organizations"}</strong>
        </div>
        <nav aria-label="Sections">
          {sections.map(({ href, label, icon: Icon }) => (
            <Link key={href} href={href} aria-current={path.startsWith(href) ? "page" : undefined}>
              <Icon />
              {label}
            </Link>
          ))}
          <a href="/playground" target="_blank">
            <SquareTerminal />
            Playground
          </a>
        </nav>
        <div className="account">
          <div className="account-name">
            <strong className="truncate">{viewer.name}</strong>
            <span className="muted">{viewer.operator ? "Operator" : formatEnum(viewer.access.role)}</span>
          </div>
          <Button
            variant="ghost"
            icon={LogOut}
            aria-label="Sign out"
            title="Sign out"
            onClick={() => void signOut().catch(showToast)}
          />
        </div>
      </header>
      <main ref={mainRef} tabIndex={-1}>
        <div className="reconnecting" role="status">
          {reconnecting && (
            <p>
              <LoaderCircle className="spin" />
              Reconnecting. What you see may be out of date.
            </p>
          )}
        </div>
        {children}
        <Toast />
      </main>
    </div>
  );
}
