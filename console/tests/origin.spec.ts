import { expect, expectAccessible, getButton, getHeading, getLink, test } from "./fixtures";

test("a new origin requires the stored header values again, or their removal", async ({
  page,
  server,
  receiver,
  organizationId,
  signIn,
}) => {
  const storedUrl = receiver.getUrl("/in");
  const urlField = page.getByLabel("URL", { exact: true });
  const valueField = page.getByLabel("Header 1 value", { exact: true });
  async function saveAndSendTest() {
    await getButton(page, "Save changes").click();
    await getButton(page, "Send test").click();
    await expect(getHeading(page, "The test succeeded")).toBeVisible();
    await page.keyboard.press("Escape");
    return receiver.requests.at(-1)?.headers["x-token"];
  }
  const id = await server.createWebhook({
    organizationId,
    url: storedUrl,
    headers: [{ name: "X-Token", value: "stored" }],
  });
  await signIn(`/webhooks/${id}`);

  await getLink(page, "Edit").click();
  await urlField.fill(storedUrl.replace("127.0.0.1", "localhost"));
  await expect(urlField).toHaveAccessibleDescription(/Enter them again/);
  await getButton(page, "Save changes").click();
  await expect(valueField).toBeFocused();
  await expect(getButton(page, "Keep the stored headers")).toHaveCount(0);
  await expectAccessible(page);
  await urlField.fill(receiver.getUrl("/same-origin"));
  await expect(valueField).toHaveCount(0);
  expect(await saveAndSendTest()).toBe("stored");

  await getLink(page, "Edit").click();
  await urlField.fill(storedUrl.replace("127.0.0.1", "localhost"));
  await page.getByText("Advanced", { exact: true }).click();
  await valueField.fill("entered again");
  expect(await saveAndSendTest()).toBe("entered again");

  await getLink(page, "Edit").click();
  await urlField.fill(storedUrl);
  await page.getByText("Advanced", { exact: true }).click();
  await getButton(page, "Remove header 1").click();
  expect(await saveAndSendTest()).toBeUndefined();
});
