import { callApi } from "../scripts/api";
import { copySecret, expect, expectAccessible, getButton, getHeading, getLink, test } from "./fixtures";

test("the operator creates, manages and deletes an organization", async ({ page, server, receiver, signIn }) => {
  const id = "../globex 50%~é";
  const dialog = page.getByRole("dialog");
  await signIn("/organizations", { allOrganizations: true });

  await test.step("create it and set its plan", async () => {
    await getButton(page, "New organization").click();
    await dialog.getByLabel("Name").fill("Globex");
    await dialog.getByLabel("Plan").selectOption("free");
    await dialog.getByLabel("ID", { exact: true }).fill(id);
    await getButton(dialog, "Create organization").click();
    await expect(getHeading(page, "This plan has no webhooks")).toBeVisible();

    await getLink(page, "Settings").click();
    await page.getByLabel("Plan").selectOption("team");
    await page.getByLabel("Admins’ addresses").fill("ops@example.com");
    await getButton(page, "Save changes").click();
    await expect(page.getByText("Changes saved")).toBeVisible();
    await expectAccessible(page);
  });

  await test.step("create and revoke an API key", async () => {
    await getLink(page, "API keys").click();
    await getButton(page, "New key").click();
    await expect(dialog).toContainText("Only the catalog");
    await dialog.getByLabel("Name").fill("Warehouse");
    await getButton(dialog, "Create key").click();
    const key = await copySecret(page, "key");
    const fetchViewer = () => callApi(server.url, key, "{ viewer { name organization { id } } }");
    expect(await fetchViewer()).toEqual({ viewer: { name: "Warehouse", organization: { id } } });
    await expectAccessible(page);

    await getButton(page, "Revoke Warehouse").click();
    await getButton(dialog, "Revoke key").click();
    await expect(getHeading(page, "No keys yet")).toBeVisible();
    await expect(() => expect(fetchViewer()).rejects.toThrow()).toPass({ timeout: 20_000 });
  });

  await test.step("find its troubled webhook", async () => {
    receiver.responses.set("/in", { status: 410 });
    await getLink(page, "Webhooks").click();
    await getLink(page, "New webhook").click();
    await page.getByLabel("Name", { exact: true }).fill("Globex CRM");
    await page.getByLabel("URL").fill(receiver.getUrl("/in"));
    await page.getByRole("checkbox", { name: "Every type" }).check();
    await getButton(page, "Create webhook").click();
    await copySecret(page);
    await server.publish(id);
    await expect(page.getByText("Disabled", { exact: true })).toBeVisible();

    await getLink(page, "All organizations").click();
    await page.getByLabel("Search").fill("glob");
    await expect(page.locator("tbody tr")).toHaveText([/Globex.*team.*ops@example\.com/]);
    await getLink(page, "Troubled").click();
    await expect(page.getByRole("row", { name: "Globex CRM" })).toContainText("410 Gone");
    await expectAccessible(page);
    await getLink(page, "Globex CRM").click();
    await expect(getButton(page, "Resume")).toBeVisible();
  });

  await test.step("delete it", async () => {
    await getLink(page, "Settings").click();
    await getButton(page, "Delete organization…").click();
    await dialog.getByLabel("to confirm").fill(id);
    await getButton(dialog, "Delete organization").click();
    await expect(getLink(page, "Acme").first()).toBeVisible();
    await expect(getLink(page, "Globex")).toBeHidden();
  });

  await test.step("create a publishing key for all organizations", async () => {
    await getLink(page, "Publishing keys").click();
    await getButton(page, "New key").click();
    await dialog.getByLabel("Name").fill("Application");
    await getButton(dialog, "Create key").click();
    const viewer = await callApi(
      server.url,
      await copySecret(page, "key"),
      "{ viewer { scopes organization { id } } }",
    );
    expect(viewer).toEqual({ viewer: { scopes: ["EVENTS_PUBLISH"], organization: null } });
    await expect(page.locator("tbody tr")).toContainText(["Application"]);
  });
});
