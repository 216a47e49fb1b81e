import { copySecret, expect, expectAccessible, getButton, getHeading, getLink, test } from "./fixtures";

test("validation errors appear next to their fields, and valid input is saved", async ({
  page,
  server,
  receiver,
  signIn,
}) => {
  const getField = (label: string) => page.getByLabel(label, { exact: true });
  async function expectFieldError(label: string, reason: RegExp) {
    await getButton(page, "Create webhook").click();
    await expect(getField(label)).toBeFocused();
    await expect(getField(label)).toHaveAccessibleDescription(reason);
    await expect(page.getByRole("alert")).toHaveCount(1);
  }

  await signIn("/webhooks/new");
  await expect(page.getByRole("checkbox", { name: /^webhook\.endpoint_disabled/ })).toBeVisible();
  await expect(page.getByRole("checkbox", { name: /^webhook\.ping/ })).toHaveCount(0);
  await getField("Name").fill("  Billing ");
  await getField("URL").fill("ftp://example.com");
  await getField("Event types").fill("order.paid, user.*");
  await expectFieldError("URL", /https/i);

  await getField("URL").fill(`${receiver.getUrl("/in")} `);
  await page.getByText("Advanced").click();
  await getField("Condition").fill("data.amount >");
  await page.getByText("Advanced").click();
  await expectFieldError("Condition", /syntax/i);

  await getField("Condition").fill("data.amount > 10");
  await getButton(page, "Add header").click();
  await getField("Header 1 name").fill("Host");
  await getField("Header 1 value").fill("s3cret");
  await expectFieldError("Header 1 name", /host/i);
  await expectAccessible(page);

  await getField("Header 1 name").fill("X-Token");
  await getField("Tags").fill("eu");
  await page.keyboard.press("Enter");
  await getField("Collections").fill("sales");
  await getField("Data profile").selectOption("internal");
  await page.getByRole("radio", { name: "Thin" }).check();
  await getField("Requests per second").fill("2.5");
  await getField("Batch size").fill("10");
  await getButton(page, "Create webhook").click();
  await copySecret(page);

  await expect(getHeading(page, "Billing")).toBeVisible();
  const savedWebhook = await server.callApi(
    `query($id: ID!) { webhook(id: $id) {
      eventTypes collections tags condition access { role dataProfile collections }
      payloadMode headerNames requestsPerSecond batchSize } }`,
    { id: page.url().split("/").at(-1) },
  );
  expect(savedWebhook).toEqual({
    webhook: {
      eventTypes: ["order.paid", "user.*"],
      collections: ["sales"],
      tags: ["eu"],
      condition: "data.amount > 10",
      access: { role: "ADMIN", dataProfile: "internal", collections: null },
      payloadMode: "THIN",
      headerNames: ["X-Token"],
      requestsPerSecond: 2.5,
      batchSize: 10,
    },
  });
});

test("an edit preserves the unchanged password, headers and access", async ({
  page,
  server,
  receiver,
  organizationId,
  signIn,
}) => {
  const id = await server.createWebhook({
    organizationId,
    url: receiver.getUrl("/in").replace("//", "//user:hunter2@"),
    headers: [{ name: "X-Token", value: "s3cret" }],
    access: { role: "ADMIN", collections: [] },
  });
  await signIn(`/webhooks/${id}`);
  await getLink(page, "Edit").click();
  await expect(page.getByLabel("URL")).not.toHaveValue(/hunter2/);
  await page.getByLabel("Name", { exact: true }).fill("Invoices");
  await page.getByLabel("Role").selectOption("Editor");
  await getButton(page, "Save changes").click();

  await expect(getHeading(page, "Invoices")).toBeVisible();
  await expect(page.getByText("Editor · no collections")).toBeVisible();
  await getButton(page, "Send test").click();
  await expect(getHeading(page, "The test succeeded")).toBeVisible();
  expect(receiver.requests[0]?.headers).toMatchObject({
    authorization: `Basic ${btoa("user:hunter2")}`,
    "x-token": "s3cret",
  });

  // The API returns PENDING if no dispatcher sends the test event before the timeout.
  await page.keyboard.press("Escape");
  await page.route("**/graphql", (route) =>
    route.request().postData()?.includes("mutation TestWebhook")
      ? route.fulfill({ json: { data: { testWebhook: { id: "waiting", status: "PENDING", attempts: [] } } } })
      : route.continue(),
  );
  await getButton(page, "Send test").click();
  await expect(getHeading(page, "The test is still waiting")).toBeVisible();
});
