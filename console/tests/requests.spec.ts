import type { Page, Request } from "@playwright/test";
import { expect, getButton, getHeading, getLink, test } from "./fixtures";

function isOperation(request: Request, name: string) {
  return new RegExp(`(query|mutation) ${name}\\b`).test(request.postData() ?? "");
}

/** Leaves the requests of one operation pending, and returns an array that collects them. */
async function blockOperation(page: Page, name: string) {
  const requests: Request[] = [];
  await page.route("**/graphql", async (route) => {
    if (isOperation(route.request(), name)) requests.push(route.request());
    else await route.continue();
  });
  return requests;
}

test("a pending query is not repeated, and is aborted when its page unmounts", async ({ page, signIn }) => {
  const requests = await blockOperation(page, "Catalog");
  await signIn("/catalog");
  await expect.poll(() => requests.length).toBe(1);

  // A visibilitychange event refetches every active query, including the session.
  const sessionResponse = page.waitForResponse((response) => isOperation(response.request(), "Session"));
  await page.evaluate(() => dispatchEvent(new Event("visibilitychange")));
  await sessionResponse;

  const failedRequest = page.waitForEvent("requestfailed", (request) => isOperation(request, "Catalog"));
  await getLink(page, "Webhooks").click();
  expect((await failedRequest).failure()?.errorText).toBe("net::ERR_ABORTED");
  await expect(getHeading(page, "No webhooks yet")).toBeVisible();
  expect(requests).toHaveLength(1);
});

test("a failed query shows its error, and is retried once if the error is transient", async ({ page, signIn }) => {
  const buildBody = (code: string) => ({ errors: [{ message: `error with code ${code}`, extensions: { code } }] });
  const cases = [
    { status: 502, body: "<h1>Bad Gateway</h1>", expectedMessage: "The server cannot be reached", expectedCount: 2 },
    { status: 503, json: buildBody("unavailable"), expectedMessage: "Error with code unavailable", expectedCount: 2 },
    {
      status: 200,
      json: { data: { eventTypes: [] }, ...buildBody("internal") },
      expectedMessage: "Error with code internal",
      expectedCount: 1,
    },
  ];
  await signIn();

  for (const { expectedMessage, expectedCount, ...response } of cases) {
    let requestCount = 0;
    await page.route("**/graphql", (route) => {
      if (!isOperation(route.request(), "Catalog")) return route.continue();
      requestCount++;
      return route.fulfill(response);
    });
    await page.goto(new URL("/console/catalog", page.url()).href);
    await expect(page.getByRole("alert")).toContainText(expectedMessage);
    expect(requestCount).toBe(expectedCount);
  }

  await page.unrouteAll({ behavior: "wait" });
  await getButton(page, "Try again").click();
  await expect(getLink(page, "order.paid")).toBeVisible();
});
