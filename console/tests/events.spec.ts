import { expect, expectAccessible, getButton, getHeading, getLink, getRows, test } from "./fixtures";

test("the feed updates live and can be filtered, and an event lists its deliveries", async ({
  page,
  server,
  receiver,
  organizationId,
  signIn,
}) => {
  const feed = getRows(page, "Feed");
  const dialog = page.getByRole("dialog");
  await server.createWebhook({ organizationId, url: receiver.getUrl("/in") });
  await signIn("/events");
  await expect(getHeading(page, "No events yet")).toBeVisible();

  const [paidEventId = ""] = await server.publish(organizationId, 1, { data: { amount: 7 } });
  await expect(feed).toContainText([paidEventId]);
  const userEventIds = await server.publish(organizationId, 25, { type: "user.created" });
  await expect(feed).toContainText(userEventIds.toReversed());
  await expectAccessible(page);
  await getButton(page, "Older").click();
  await expect(feed).toContainText([paidEventId]);

  await page.getByLabel("Type").fill("user.*");
  await expect(feed).toHaveCount(25);
  await page.getByLabel("Matches webhook").selectOption("Billing");
  await expect(getHeading(page, "No event matches these filters")).toBeVisible();

  await page.getByLabel("Event ID").fill("evt_unknown");
  await getButton(page, "Look up").click();
  await expect(getHeading(dialog, "No such event")).toBeVisible();
  await getButton(dialog, "Close").click();

  await page.getByLabel("Event ID").fill(` "${paidEventId.toUpperCase()}" `);
  await getButton(page, "Look up").click();
  await expect(dialog.getByRole("group", { name: "payload" })).toContainText('"amount": 7');
  await expect(dialog.getByRole("row").last()).toContainText(/Billing\s*Succeeded/);
  await expectAccessible(page);
  await getLink(dialog, "Billing").click();
  await expect(dialog).toContainText("thank you");
});

test("the catalog shows descriptions, examples and schemas", async ({ page, signIn }) => {
  await signIn("/catalog");
  await expect(page.getByText("An order left the warehouse.")).toBeVisible();
  await expectAccessible(page);
  await page.getByLabel("Search").fill("PAID");
  await expect(page.getByRole("listitem")).toHaveCount(1);
  await getLink(page, "order.paid").click();
  await expect(page.getByRole("group", { name: "example" })).toContainText('"amount": 4200');
  await expect(page.getByRole("group", { name: "schema" })).toContainText('"type": "integer"');
});
