import type { Locator, Page } from "@playwright/test";
import { buildClientSchema, getIntrospectionQuery, parse, validate, type IntrospectionQuery } from "graphql";
import { examples } from "../playground/examples";
import { expect, test } from "./fixtures";
import { operatorKey, type Server } from "./server";

const getResultPane = (page: Page) => page.getByRole("region", { name: "Result Window" });

async function runTab(page: Page, tab: string) {
  // The editors load after the rest of the page.
  await expect(getResultPane(page).getByRole("textbox")).toBeAttached();
  await page.getByRole("button", { name: tab, exact: true }).click();
  await page.getByRole("button", { name: "Run operation" }).click();
}

async function expectLiveEvent(page: Page, server: Server, organizationId: string) {
  await runTab(page, "Subscribe");
  // The protocol does not acknowledge subscriptions, so publish until an event is displayed.
  await expect(async () => {
    const [id = ""] = await server.publish(organizationId);
    await expect(getResultPane(page)).toContainText(id, { timeout: 1_000 });
  }).toPass({ timeout: 20_000 });
}

test("with a key, the Playground runs a mutation and a subscription", async ({ page, server, organizationId }) => {
  await page.goto(`${server.url}/playground`);
  await expect(page.getByText("Paste a key, or sign in to the console.")).toBeVisible();
  await page.getByLabel("API key").fill(` Bearer ${operatorKey} `);
  await page.getByLabel("$organizationId").fill(organizationId);

  await runTab(page, "Publish");
  await expect(getResultPane(page)).toContainText(/"id":\s"evt_[0-9a-f]{32}"/);
  await expectLiveEvent(page, server, organizationId);

  await page.getByRole("button", { name: "Show Documentation Explorer" }).click();
  await expect(page.getByRole("button", { name: "TYPE Webhook", exact: true })).toBeVisible();
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(operatorKey);
});

test("the Playground uses the console's session", async ({ page, server, organizationId, signIn }) => {
  await signIn();
  await page.goto(`${server.url}/playground`);
  await runTab(page, "Start");
  await expect(getResultPane(page)).toContainText("admin@example.com");
  await expectLiveEvent(page, server, organizationId);
});

test("the Playground's editors autocomplete, validate and format", async ({ page, server }) => {
  await page.goto(`${server.url}/playground`);
  await page.getByLabel("API key").fill(operatorKey);
  const editor = page.getByRole("region", { name: "Operation Editor" });
  const variables = page.getByRole("region", { name: "Variables and Headers" });
  const replaceText = async (region: Locator, text: string): Promise<void> => {
    await region.locator(".view-lines:visible").click();
    await page.keyboard.press("ControlOrMeta+A");
    await page.keyboard.insertText(text);
  };

  await replaceText(editor, "query($id:ID!){webhook(id:$id){previousSec");
  // The worker has no suggestions until the schema is loaded.
  await expect(async () => {
    await page.keyboard.press("Escape");
    await page.keyboard.press("Control+Space");
    await expect(page.getByText("previousSecretExpiresAt").first()).toBeVisible({ timeout: 2_000 });
  }).toPass({ timeout: 20_000 });

  await replaceText(editor, "query($id:ID!){webhook(id:$id){nonsense}}");
  await expect(editor.locator(".squiggly-error").first()).toBeAttached();
  await page.getByRole("button", { name: "Show editor tools" }).click();
  await replaceText(variables, '{"id":[]}');
  await expect(variables.locator(".squiggly-error").first()).toBeAttached();

  await page.getByRole("button", { name: "Prettify" }).click();
  await expect(editor).toContainText("webhook(id: $id)");
  await expect(variables).toContainText('"id": []');
});

test("every example is valid against the server's schema", async ({ server }) => {
  const schema = buildClientSchema(await server.callApi<IntrospectionQuery>(getIntrospectionQuery()));
  expect(examples.flatMap(({ query }) => validate(schema, parse(query)))).toEqual([]);
});
