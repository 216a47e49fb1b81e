import { Activity, BookOpen, Building2, KeyRound, Lock, Settings, TriangleAlert, Webhook } from "lucide-react";
import type { ReactNode } from "react";
import { Redirect, Route, Switch } from "wouter";
import { OrganizationDocument, type OrganizationFragment } from "../api/generated";
import { useApiQuery } from "../api/queries";
import { CatalogPage } from "../catalog/CatalogPage";
import { EventsPage } from "../events/EventsPage";
import { KeysPage } from "../operator/KeysPage";
import { OrganizationsPage } from "../operator/OrganizationsPage";
import { decodeOrganizationId } from "../operator/paths";
import { SettingsPage } from "../operator/SettingsPage";
import { TroubledWebhooksPage } from "../operator/TroubledWebhooksPage";
import { Card, Page } from "../ui/layout";
import { EmptyState, NotFound, QueryBoundary } from "../ui/states";
import { CreateWebhookPage, EditWebhookPage } from "../webhooks/form/pages";
import { WebhookPage } from "../webhooks/WebhookPage";
import { WebhooksPage } from "../webhooks/WebhooksPage";
import { OrganizationContext, useHasScope, useOrganization, useSession } from "./session";
import { Shell, type Section } from "./Shell";

const operatorSections: Section[] = [
  { href: "/troubled", label: "Troubled", icon: TriangleAlert },
  { href: "/organizations", label: "Organizations", icon: Building2 },
  { href: "/keys", label: "Publishing keys", icon: KeyRound },
];

const organizationSections: Section[] = [
  { href: "/webhooks", label: "Webhooks", icon: Webhook },
  { href: "/events", label: "Events", icon: Activity },
  { href: "/catalog", label: "Catalog", icon: BookOpen },
];

const administrationSections: Section[] = [
  { href: "/keys", label: "API keys", icon: KeyRound },
  { href: "/settings", label: "Settings", icon: Settings },
];

const notFoundPage = (
  <Page title="Not found">
    <Card>
      <NotFound subject="page">Check the address, or choose a section from the menu.</NotFound>
    </Card>
  </Page>
);

export function OperatorRoutes(): ReactNode {
  return (
    <Switch>
      <Route path="/organizations/:id" nest>
        {({ id }) => <OrganizationLoader key={id} id={decodeOrganizationId(id)} />}
      </Route>
      <Route>
        <Shell sections={operatorSections}>
          <Switch>
            <Route path="/">
              <Redirect to="/troubled" replace />
            </Route>
            <Route path="/troubled" component={TroubledWebhooksPage} />
            <Route path="/organizations" component={OrganizationsPage} />
            <Route path="/keys">
              <KeysPage organizationId={null} />
            </Route>
            <Route>{notFoundPage}</Route>
          </Switch>
        </Shell>
      </Route>
    </Switch>
  );
}

function OrganizationLoader({ id }: { id: string }): ReactNode {
  const result = useApiQuery(OrganizationDocument, { id });
  if (result.data?.organization) return <OrganizationRoutes organization={result.data.organization} />;
  return (
    <Shell sections={operatorSections.map((section) => ({ ...section, href: `~/console${section.href}` }))}>
      <Page title="Organization">
        <Card>
          <QueryBoundary result={result}>{() => <NotFound subject="organization" />}</QueryBoundary>
        </Card>
      </Page>
    </Shell>
  );
}

export function OrganizationRoutes({ organization }: { organization: OrganizationFragment }): ReactNode {
  const { operator } = useSession().viewer;
  const canManageWebhooks = useHasScope("WEBHOOKS_MANAGE");
  const canReadEvents = useHasScope("EVENTS_READ");
  const sections = operator ? [...organizationSections, ...administrationSections] : organizationSections;
  return (
    <OrganizationContext value={organization}>
      <Shell organization={organization} sections={sections}>
        <Switch>
          <Route path="/">
            <Redirect to={canManageWebhooks || !canReadEvents ? "/webhooks" : "/events"} replace />
          </Route>
          <Route path="/webhooks/*?">
            <AccessGuard title="Webhooks" allowed={canManageWebhooks} deniedTitle="Only admins manage webhooks">
              <Switch>
                <Route path="/webhooks" component={WebhooksPage} />
                <Route path="/webhooks/new" component={CreateWebhookPage} />
                <Route path="/webhooks/:id">{({ id }) => <WebhookPage key={id} id={id} />}</Route>
                <Route path="/webhooks/:id/edit">{({ id }) => <EditWebhookPage key={id} id={id} />}</Route>
                <Route>{notFoundPage}</Route>
              </Switch>
            </AccessGuard>
          </Route>
          <Route path="/events">
            <AccessGuard
              title="Events"
              allowed={canReadEvents || canManageWebhooks}
              deniedTitle="Only admins read events"
            >
              <EventsPage />
            </AccessGuard>
          </Route>
          <Route path="/catalog" component={CatalogPage} />
          {operator && (
            <Route path="/keys">
              <KeysPage organizationId={organization.id} />
            </Route>
          )}
          {operator && <Route path="/settings" component={SettingsPage} />}
          <Route>{notFoundPage}</Route>
        </Switch>
      </Shell>
    </OrganizationContext>
  );
}

interface AccessGuardProps {
  title: string;
  allowed: boolean;
  deniedTitle: string;
  children: ReactNode;
}

/** Renders children if the organization's plan and the user's role allow access, and otherwise the reason. */
function AccessGuard({ title, allowed, deniedTitle, children }: AccessGuardProps): ReactNode {
  const { name, plan, webhooksEnabled } = useOrganization();
  const { operator } = useSession().viewer;
  if (webhooksEnabled && allowed) return children;
  return (
    <Page title={title}>
      <Card>
        {webhooksEnabled ? (
          <EmptyState icon={Lock} title={deniedTitle}>
            Ask an admin of {name} to do this for you, or to make you an admin.
          </EmptyState>
        ) : (
          <EmptyState icon={Lock} title="This plan has no webhooks">
            {name} is on the <strong>{plan}</strong> plan, which has neither webhooks nor the event feed. Its events are
            still recorded. {operator ? "You can change the plan under Settings." : "Upgrade the plan to use them."}
          </EmptyState>
        )}
      </Card>
    </Page>
  );
}
