// Measures the load time of a webhook's page, and its keyboard input latency during live updates. It publishes no
// events: another process must populate the delivery log and publish continuously.
import { chromium, type Browser, type BrowserContext, type Page } from "@playwright/test";
import { callApi, createConsoleLink } from "../scripts/api.ts";
import { launchOptions } from "../scripts/chromium.ts";

const loadCount = 9;
const measurementSeconds = 15;

const [url, operatorKey, webhookId] = process.argv.slice(2);
if (!url || !operatorKey || !webhookId) {
  console.error("Usage: npm run bench -- URL OPERATOR_KEY WEBHOOK_ID");
  process.exit(2);
}

type StorageState = Awaited<ReturnType<BrowserContext["storageState"]>>;

interface PageMetrics {
  longTasks: number[];
  inputDelays: number[];
  paintDelays: number[];
  renderCount: number;
}

function formatSummary(durationsMs: number[]): string {
  if (durationsMs.length === 0) return "none";
  const sorted = durationsMs.toSorted((a, b) => a - b);
  const formatPercentile = (quantile: number): string =>
    `${sorted[Math.ceil(quantile * sorted.length) - 1]?.toFixed(1)} ms`;
  return `median ${formatPercentile(0.5)}, p95 ${formatPercentile(0.95)}, max ${formatPercentile(1)} (${durationsMs.length} samples)`;
}

/** Returns the milliseconds from the start of navigation to the frame that has both the log and the charts. */
async function measurePageLoad(page: Page, pageUrl: string): Promise<number> {
  await page.goto(pageUrl, { waitUntil: "commit" });
  return page.evaluate(async () => {
    while (!document.querySelector(".deliveries tbody tr") || !document.querySelector(".plot")) {
      if (performance.now() > 30_000) throw new Error(`No delivery appeared. Page text: ${document.body.innerText}`);
      await new Promise(requestAnimationFrame);
    }
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now();
  });
}

async function measureLoadTimes(browser: Browser, storageState: StorageState, pageUrl: string): Promise<void> {
  const coldLoadTimes: number[] = [];
  const warmLoadTimes: number[] = [];
  for (let i = 0; i < loadCount; i++) {
    const page = await browser.newPage({ storageState });
    coldLoadTimes.push(await measurePageLoad(page, pageUrl));
    warmLoadTimes.push(await measurePageLoad(page, pageUrl));
    await page.close();
  }
  console.log(`Load, cold cache:    ${formatSummary(coldLoadTimes)}`);
  console.log(`Load, warm cache:    ${formatSummary(warmLoadTimes)}`);
}

/** Runs in the browser, through page.evaluate. */
async function collectMetrics(seconds: number): Promise<PageMetrics> {
  const metrics: PageMetrics = { longTasks: [], inputDelays: [], paintDelays: [], renderCount: 0 };
  new PerformanceObserver((list) => {
    metrics.longTasks.push(...list.getEntries().map((task) => task.duration));
  }).observe({ type: "longtask" });
  new MutationObserver(() => metrics.renderCount++).observe(document.querySelector(".deliveries tbody") ?? document, {
    childList: true,
  });
  addEventListener("keydown", ({ timeStamp }) => {
    metrics.inputDelays.push(performance.now() - timeStamp);
    requestAnimationFrame(() => setTimeout(() => metrics.paintDelays.push(performance.now() - timeStamp)));
  });
  await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  return metrics;
}

async function measureResponsiveness(browser: Browser, storageState: StorageState, pageUrl: string): Promise<void> {
  const page = await browser.newPage({ storageState });
  await measurePageLoad(page, pageUrl);
  const getLatestSequence = async (): Promise<number> =>
    Number((await page.locator(".deliveries td:nth-child(4)").first().innerText()).replaceAll(",", ""));

  // The arrow keys move the chart's cursor, so each key press triggers a render.
  await page.getByRole("slider", { name: "Requests" }).focus();
  const startSequence = await getLatestSequence();
  const pendingMetrics = page.evaluate(collectMetrics, measurementSeconds);
  for (let i = 0, deadline = Date.now() + measurementSeconds * 1000; Date.now() < deadline; i++) {
    await page.keyboard.press(i % 2 ? "ArrowRight" : "ArrowLeft");
    await new Promise((resolve) => setTimeout(resolve, 70));
  }
  const { longTasks, inputDelays, paintDelays, renderCount } = await pendingMetrics;
  const deliveryCount = (await getLatestSequence()) - startSequence;

  console.log(
    `Over ${measurementSeconds} s: ${Math.round(deliveryCount / measurementSeconds)} deliveries per second, ${renderCount} renders of the delivery log`,
  );
  console.log(`Input delay:         ${formatSummary(inputDelays)}`);
  console.log(`Input to next paint: ${formatSummary(paintDelays)}`);
  console.log(`Tasks over 50 ms:    ${formatSummary(longTasks)}`);
}

const { webhook } = await callApi<{ webhook: { organizationId: string } | null }>(
  url,
  operatorKey,
  "query($id: ID!) { webhook(id: $id) { organizationId } }",
  { id: webhookId },
);
if (!webhook) throw new Error(`Webhook ${webhookId} was not found.`);
const link = new URL(await createConsoleLink(url, operatorKey, { ...webhook, userName: "benchmark" }));

const browser = await chromium.launch(launchOptions);
try {
  const page = await browser.newPage();
  await page.goto(new URL(`/console${link.hash}`, url).href);
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  const storageState = await page.context().storageState();
  await page.close();

  const pageUrl = new URL(`/console/webhooks/${webhookId}`, url).href;
  await measureLoadTimes(browser, storageState, pageUrl);
  await measureResponsiveness(browser, storageState, pageUrl);
} finally {
  await browser.close();
}
