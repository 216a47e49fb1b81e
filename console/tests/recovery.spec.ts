import {
  chooseFromMenu,
  copySecret,
  expect,
  expectAccessible,
  getButton,
  getHeading,
  getLink,
  getRows,
  test,
} from "./fixtures";

test("an admin creates a webhook and recovers it after failed deliveries", async ({
  page,
  server,
  receiver,
  organizationId,
}) => {
  const dialog = page.getByRole("dialog");
  const healthAlert = page.getByRole("region", { name: "Needs attention" });
  const log = getRows(page, "Deliveries");
  let pageLoadCount = 0;
  page.on("load", () => pageLoadCount++);

  await test.step("sign in", async () => {
    await page.goto(await server.createLink({ organizationId }));
    await expect(getHeading(page, "No webhooks yet")).toBeVisible();
    expect(page.url()).toBe(`${server.url}/console/webhooks`);
  });

  const secret = await test.step("create a webhook and copy its secret", async () => {
    await getLink(page, "New webhook").click();
    await page.getByLabel("Name", { exact: true }).fill("Billing");
    await page.getByLabel("URL").fill(receiver.getUrl("/old"));
    await page.getByRole("checkbox", { name: "order.*" }).check();
    await getButton(page, "Create webhook").click();
    return copySecret(page);
  });

  await test.step("send a test event", async () => {
    await getButton(page, "Send test").click();
    await expect(getHeading(dialog, "The test succeeded")).toBeVisible();
    await expect(dialog).toContainText("thank you");
    expect(receiver.isLastRequestSignedWith(secret)).toBe(true);
    await page.keyboard.press("Escape");
    await expect(page.locator("body")).not.toContainText(secret);
  });

  const ids = await test.step("failed attempts pause the webhook", async () => {
    receiver.responses.set("/old", { status: 500, body: "the database is down" });
    const ids = await server.publish(organizationId, 3);
    await expect(log.first()).toContainText("HTTP 500");
    await expect(healthAlert).toContainText("Paused after 3 failed attempts in a row");
    await expect(healthAlert).toContainText("3 events are waiting");
    await expectAccessible(page);

    await getLink(healthAlert, "order.paid").click();
    await expect(dialog).toContainText("Attempt 3");
    await expect(dialog).toContainText("the database is down");
    await expect(dialog).toContainText("When the webhook is resumed");
    await expect(dialog.getByRole("group", { name: "request body" })).toContainText(`"id": "${ids[0]}"`);
    await expectAccessible(page);
    await page.goBack();
    await expect(dialog).toBeHidden();
    return ids;
  });

  await test.step("correct the URL, resume, and drain the backlog", async () => {
    await getLink(page, "Edit").click();
    await page.getByLabel("URL").fill(receiver.getUrl("/new"));
    await getButton(page, "Save changes").click();
    await getButton(healthAlert, "Resume").click();
    await getButton(dialog, "Resume").click();
    await expect(log.filter({ hasText: "order.paid" })).toContainText(["Succeeded", "Succeeded", "Succeeded"]);
    await expect(healthAlert).toBeHidden();
    await expect(page.getByText("Waiting now").locator("+ dd")).toHaveText("0");
    await expect(page.getByRole("term").getByText("Failed").locator("+ dd")).toHaveText("3");
    expect(receiver.getEventIds("/new")).toEqual(ids);
  });

  await test.step("rotate the secret and redeliver", async () => {
    await chooseFromMenu(page, "Rotate secret…");
    await getButton(dialog, "Rotate secret").click();
    const newSecret = await copySecret(page);
    expect(newSecret).not.toBe(secret);

    await log.first().getByRole("link").click();
    await getButton(dialog, "Redeliver").click();
    await expect(dialog).toContainText(/Succeeded\s*Redelivery/);
    expect(receiver.getEventIds("/new")).toEqual([...ids, ids[2]]);
    expect(receiver.isLastRequestSignedWith(newSecret)).toBe(true);
    expect(receiver.isLastRequestSignedWith(secret)).toBe(true);
  });

  expect(pageLoadCount).toBe(1);
});
