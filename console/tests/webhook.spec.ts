import { chooseFromMenu, expect, expectAccessible, getButton, getHeading, getLink, getRows, test } from "./fixtures";

test("a blocked webhook supports skip, redelivery, replay and deletion", async ({
  page,
  server,
  receiver,
  organizationId,
  signIn,
}) => {
  const dialog = page.getByRole("dialog");
  const healthAlert = page.getByRole("region", { name: "Needs attention" });
  const log = getRows(page, "Deliveries");
  receiver.responses.set("/in", { status: 503, headers: { "Retry-After": "3600" } });
  const id = await server.createWebhook({ organizationId, url: receiver.getUrl("/in") });
  const [firstEventId, secondEventId] = await server.publish(organizationId, 2);

  await signIn(`/webhooks/${id}`);
  await expect(healthAlert).toContainText(/HTTP 503\. Next retry in (1 hour|\d\d minutes)/);
  await getButton(healthAlert, "Retry now").click();
  await expect(log.first()).toContainText("2 attempts");

  receiver.responses.clear();
  await getButton(healthAlert, "Skip this event").click();
  await getButton(dialog, "Skip event").click();
  await expect(log).toContainText(["Succeeded", "Skipped"]);

  await chooseFromMenu(page, "Redeliver failed…");
  await getButton(dialog, "Redeliver").click();
  await expect(log.first()).toContainText(/Succeeded.*Redelivery/);

  await chooseFromMenu(page, "Replay events…");
  await dialog.getByLabel("Since").fill("2020-01-01T00:00");
  await getButton(dialog, "Replay").click();
  await expect
    .poll(() => receiver.getEventIds("/in"))
    .toEqual([firstEventId, firstEventId, secondEventId, firstEventId, firstEventId, secondEventId]);

  await getButton(page, "Pause").click();
  await expect(healthAlert).toContainText("Paused manually");
  await server.publish(organizationId, 4);
  await expect(healthAlert).toContainText("4 events are waiting");
  await getButton(healthAlert, "Resume").click();
  await dialog.getByRole("radio", { name: "Drop what is waiting" }).check();
  await getButton(dialog, "Drop and resume").click();
  await expect(log.first()).toContainText("Skipped");

  await chooseFromMenu(page, "Delete webhook…");
  await getButton(dialog, "Delete webhook").click();
  await expect(getHeading(page, "No webhooks yet")).toBeVisible();
  await page.goto(`${server.url}/console/webhooks/${id}`);
  await expect(getHeading(page, "No such webhook")).toBeVisible();
});

test("the delivery log updates live, paginates, filters, and restores its state from the URL", async ({
  page,
  server,
  receiver,
  organizationId,
  signIn,
}) => {
  const log = getRows(page, "Deliveries");
  const sequences = log.locator("td:nth-child(4)");
  const id = await server.createWebhook({ organizationId, url: receiver.getUrl("/in") });
  await signIn(`/webhooks/${id}`);
  await expect(getHeading(page, "Nothing sent yet")).toBeVisible();

  await server.publish(organizationId, 1, { type: "order.shipped" });
  await server.publish(organizationId, 59);
  await expect(sequences.first()).toHaveText("60");
  await expect(log).toHaveCount(25);

  await getButton(page, "Freeze").click();
  await server.publish(organizationId);
  await expect(page.getByRole("term").getByText("Succeeded").locator("+ dd")).toHaveText("61");
  await expect(sequences.first()).toHaveText("60");
  await getButton(page, "Older").click();
  await expect(sequences.first()).toHaveText("35");
  await page.reload();
  await expect(sequences.first()).toHaveText("35");
  await page.goBack();
  await expect(sequences.first()).toHaveText("61");

  await page.getByLabel("Event type").fill(" order.shipped ");
  await expect(sequences).toHaveText(["1"]);
  await page.getByLabel("Status").selectOption("Not delivered");
  await expect(getHeading(page, "No delivery matches these filters")).toBeVisible();
});

test("markup in names, payloads and responses is rendered as text", async ({
  page,
  server,
  receiver,
  organizationId,
  signIn,
}) => {
  const markup = "<img src=x onerror=alert(1)>";
  receiver.responses.set("/in", { status: 200, body: markup, headers: { "Content-Type": "text/html" } });
  await server.createWebhook({ organizationId, name: markup, url: receiver.getUrl("/in") });
  await server.callApi(
    `mutation($id: ID, $markup: JSON) {
      publishEvent(input: { organizationId: $id, type: "order.paid", data: { big: 9007199254740993, note: $markup } }) { id }
    }`,
    { id: organizationId, markup },
  );
  await signIn();
  await getLink(page, markup).click();
  await getLink(getRows(page, "Deliveries"), "order.paid").click();
  await expect(page.getByRole("group", { name: "response to attempt 1" })).toHaveText(markup);
  await expect(page.getByRole("group", { name: "request body" })).toContainText('"big": 9007199254740993');
  await expect(page.getByRole("group", { name: "request body" })).toContainText("img src=x");
  await expect(page.locator("main img")).toHaveCount(0);
});

test("the console supports a narrow viewport, dark mode and keyboard navigation", async ({
  page,
  server,
  receiver,
  organizationId,
  signIn,
}) => {
  const getHorizontalOverflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  await page.setViewportSize({ width: 360, height: 740 });
  await page.emulateMedia({ colorScheme: "dark" });
  receiver.responses.set(`/${"long".repeat(40)}`, { status: 410 });
  await server.createWebhook({ organizationId, url: receiver.getUrl(`/${"long".repeat(40)}`) });
  await server.publish(organizationId);

  await signIn();
  await expect(page.getByRole("row").last()).toContainText("Disabled");
  await expectAccessible(page);
  expect(await getHorizontalOverflow()).toBe(0);

  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  await expect(getLink(page, "Billing")).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(getHeading(page, "Disabled because the receiver responded with 410 Gone")).toBeVisible();
  await expectAccessible(page);
  expect(await getHorizontalOverflow()).toBe(0);

  await getButton(page, "More actions").press("Enter");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("Retire the current secret")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(getButton(page, "More actions")).toBeFocused();
});
