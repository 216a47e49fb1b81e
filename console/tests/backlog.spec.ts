import { chooseFromMenu, expect, expectAccessible, getButton, getRows, test } from "./fixtures";

test("queued redeliveries are in the backlog, and can be cancelled with or after a pause", async ({
  page,
  server,
  receiver,
  organizationId,
  signIn,
}) => {
  const dialog = page.getByRole("dialog");
  const healthAlert = page.getByRole("region", { name: "Needs attention" });
  const waitingCount = page.getByRole("term").getByText("Waiting now").locator("+ dd");
  const redeliverFailed = async () => {
    await chooseFromMenu(page, "Redeliver failed…");
    await getButton(dialog, "Redeliver").click();
    await expect(waitingCount).toHaveText("2");
  };
  const id = await server.createWebhook({ organizationId, url: receiver.getUrl("/in") });
  receiver.responses.set("/in", { status: 503, headers: { "Retry-After": "3600" } });
  await server.publish(organizationId, 2);
  await signIn(`/webhooks/${id}`);

  await test.step("skip both events; Retry-After then keeps their redeliveries queued", async () => {
    for (const expectedCount of [2, 1]) {
      await expect(waitingCount).toHaveText(String(expectedCount));
      await getButton(healthAlert, "Skip this event").click();
      await getButton(dialog, "Skip event").click();
    }
    await expect(waitingCount).toHaveText("0");
    await redeliverFailed();
  });

  await test.step("Pause cancels them by default", async () => {
    await getButton(page, "Pause").click();
    await expect(dialog).toContainText("Queued: 2 redeliveries");
    await expectAccessible(page);
    await getButton(dialog, "Pause").click();
    await expect(page.getByText("Paused, and cancelled 2 redeliveries")).toBeVisible();
    await expect(healthAlert).toContainText("No events are waiting");
    await expect(getRows(page, "Deliveries").filter({ hasText: "Skipped" })).toHaveCount(4);
  });

  await test.step("Pause can keep them, and the paused webhook offers to cancel them", async () => {
    await getButton(healthAlert, "Resume").click();
    await getButton(dialog, "Resume").click();
    await redeliverFailed();
    await getButton(page, "Pause").click();
    await dialog.getByRole("radio", { name: "Keep sending them" }).check();
    await getButton(dialog, "Pause").click();
    await expect(healthAlert).toContainText(/Paused manually.*2 events are waiting.*includes 2 redeliveries/);

    await getButton(healthAlert, "Cancel redeliveries").click();
    await getButton(dialog, "Cancel redeliveries").click();
    await expect(healthAlert).toContainText("No events are waiting");
    await expect(getRows(page, "Deliveries").filter({ hasText: "Skipped" })).toHaveCount(6);
  });
});

test("a backlog is exact behind other events, and a lower bound of zero is not shown as a number", async ({
  page,
  server,
  receiver,
  organizationId,
  signIn,
}) => {
  const healthAlert = page.getByRole("region", { name: "Needs attention" });
  const id = await server.createWebhook({ organizationId, url: receiver.getUrl("/in"), eventTypes: ["order.shipped"] });
  await signIn(`/webhooks/${id}`);
  await getButton(page, "Pause").click();
  await expect(healthAlert).toContainText("Paused manually");
  for (const count of [550, 550]) await server.publish(organizationId, count);
  await server.publish(organizationId, 40, { type: "order.shipped" });
  await expect(healthAlert).toContainText("40 events are waiting");

  // The server returns this only for a feed of more than 100,000 events.
  await page.route("**/graphql", async (route) => {
    const response = await route.fetch();
    const body = (await response.text()).replace(/"count":40,(.*?)"capped":false/, '"count":0,$1"capped":true');
    await route.fulfill({ response, body });
  });
  await expect(healthAlert).toContainText("An unknown number of events are waiting");
  await expect(page.getByRole("term").getByText("Waiting now").locator("+ dd")).toHaveText("Unknown");
  await expect(page.locator("main")).not.toContainText("0+");
  await page.unrouteAll({ behavior: "ignoreErrors" });
});
