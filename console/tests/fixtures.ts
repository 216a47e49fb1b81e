import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Receiver } from "./receiver";
import { Server } from "./server";

export { expect };

export interface Options {
  management: string;
}

interface Fixtures {
  receiver: Receiver;
  /** A new organization, named Acme. */
  organizationId: string;
  /** Opens path in a new session. linkInput defaults to an admin of organizationId. */
  signIn: (path?: string, linkInput?: object) => Promise<void>;
}

export const test = base.extend<Fixtures, Options & { server: Server }>({
  management: ["keys_and_sessions", { scope: "worker", option: true }],

  server: [
    async ({ management }, use) => {
      const server = await Server.create(management);
      try {
        await server.start();
        await use(server);
      } finally {
        await server.destroy();
      }
    },
    { scope: "worker" },
  ],

  // Every test also asserts that there is no uncaught exception, CSP violation or cross-origin request.
  context: async ({ context, server }, use) => {
    const errors: string[] = [];
    context.on("weberror", (error) => errors.push(error.error().message));
    context.on("console", (message) => {
      if (/Content Security Policy|Trusted/.test(message.text())) errors.push(message.text());
    });
    context.on("request", (request) => {
      if (/^http/.test(request.url()) && !request.url().startsWith(`${server.url}/`)) errors.push(request.url());
    });
    await use(context);
    expect(errors).toEqual([]);
  },

  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's dependencies from this pattern.
  receiver: async ({}, use) => {
    const receiver = new Receiver();
    await receiver.start();
    await use(receiver);
    receiver.stop();
  },

  organizationId: async ({ server }, use) => use(await server.createOrganization({ name: "Acme" })),

  signIn: ({ page, server, organizationId }, use) =>
    use(async (path = "", linkInput = { organizationId }) => {
      await page.goto((await server.createLink(linkInput)).replace("/console#", `/console${path}#`));
      await expect(getButton(page, "Sign out")).toBeAttached();
    }),
});

export function getButton(scope: Page | Locator, name: string) {
  return scope.getByRole("button", { name, exact: true });
}

export function getLink(scope: Page | Locator, name: string) {
  return scope.getByRole("link", { name, exact: true });
}

export function getHeading(scope: Page | Locator, name: string) {
  return scope.getByRole("heading", { name, exact: true });
}

/** Returns the body rows of the table in the card named cardTitle. */
export function getRows(page: Page, cardTitle: string) {
  return page.getByRole("region", { name: cardTitle, exact: true }).locator("tbody tr");
}

export async function chooseFromMenu(page: Page, item: string) {
  await getButton(page, "More actions").click();
  await getButton(page, item).click();
}

export async function copySecret(page: Page, subject = "secret") {
  await getButton(page, `Copy ${subject}`).click();
  await expect(page.getByText("Copied")).toBeVisible();
  const secret = await page.evaluate(() => navigator.clipboard.readText());
  await getButton(page, "Done").click();
  return secret;
}

export async function expectAccessible(page: Page) {
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
  const { violations } = await new AxeBuilder({ page })
    .options({ resultTypes: ["violations"] })
    .setLegacyMode()
    .analyze();
  const seriousViolations = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(seriousViolations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`))).toEqual([]);
}
