import { expect, expectAccessible, getButton, getHeading, getLink, getRows, test } from "./fixtures";

test("a link is single-use, and signing out ends the session", async ({ page, server, organizationId }) => {
  const url = await server.createLink({ organizationId });
  await page.goto(`${server.url}/console`);
  await expect(getHeading(page, "You are signed out")).toBeVisible();
  await page.goto(url);
  await expect(getHeading(page, "Webhooks")).toBeVisible();

  await page.goto(url);
  await expect(getHeading(page, "This link was used or has expired")).toBeVisible();
  expect(page.url()).not.toContain("token");
  await expectAccessible(page);
  await getButton(page, "Continue as admin@example.com (Acme)").click();

  await getButton(page, "Sign out").click();
  await expect(getHeading(page, "You are signed out")).toBeVisible();
  await page.goto(`${server.url}/console/webhooks`);
  await expect(getHeading(page, "You are signed out")).toBeVisible();
});

test("revoking access signs the user out of an open page", async ({ page, server, organizationId, signIn }) => {
  await signIn("/catalog"); // This page has no subscription, so only polling detects the revocation.
  await expect(page.getByText("order.paid").first()).toBeVisible();
  await server.callApi(
    `mutation($id: ID) { revokeConsoleAccess(organizationId: $id, userName: "admin@example.com") }`,
    {
      id: organizationId,
    },
  );
  await expect(getHeading(page, "You are signed out")).toBeVisible();
});

test("an insufficient role or a plan without webhooks shows the reason", async ({
  page,
  server,
  organizationId,
  signIn,
}) => {
  await signIn("/webhooks", { organizationId, access: { role: "EDITOR" } });
  await expect(getHeading(page, "Only admins manage webhooks")).toBeVisible();
  await getLink(page, "Events").click();
  await expect(page.getByRole("heading", { name: /Only admins read events|You do not have access/ })).toBeVisible();

  await signIn("", { organizationId: await server.createOrganization({ name: "Thrift", plan: "free" }) });
  await expect(getHeading(page, "This plan has no webhooks")).toBeVisible();
});

test("the console reports a lost connection, and refetches after reconnecting", async ({
  page,
  server,
  organizationId,
  signIn,
}) => {
  await signIn("/events");
  await server.publish(organizationId);
  await expect(getRows(page, "Feed")).toHaveCount(1);

  await server.stop();
  try {
    await expect(page.getByText("Reconnecting")).toBeVisible();
    await expect(getRows(page, "Feed")).toHaveCount(1);
  } finally {
    await server.start();
  }
  await server.publish(organizationId);
  await expect(getRows(page, "Feed")).toHaveCount(2);
  await expect(page.getByText("Reconnecting")).toBeHidden();
  await server.publish(organizationId);
  await expect(getRows(page, "Feed")).toHaveCount(3);
});

test("a page that failed to load can be retried", async ({ page, context, signIn }) => {
  await signIn("/nowhere");
  await expect(getHeading(page, "No such page")).toBeVisible();
  await context.setOffline(true);
  await getLink(page, "Catalog").click();
  await expect(page.getByRole("alert")).toContainText("The server cannot be reached");
  await context.setOffline(false);
  await getButton(page, "Try again").click();
  await expect(getLink(page, "order.paid")).toBeVisible();
});
