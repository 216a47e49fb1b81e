import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { callApi, createConsoleLink } from "../scripts/api";

export const operatorKey = "an-operator-key-for-the-console-tests";

async function findFreePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}

/** Runs the hookline binary with a temporary data directory and an embedded database. */
export class Server {
  private process?: ChildProcess;
  private stderr = "";

  private constructor(
    private directory: string,
    readonly url: string,
  ) {}

  static async create(management: string) {
    const directory = await mkdtemp(join(tmpdir(), "hookline-"));
    const policy = await readFile(new URL("policy.yaml", import.meta.url), "utf8");
    await writeFile(join(directory, "policy.yaml"), `management: ${management}\n${policy}`);
    return new Server(directory, `http://127.0.0.1:${await findFreePort()}`);
  }

  async start() {
    if (!process.env.HOOKLINE_BIN) throw new Error("Set HOOKLINE_BIN to the path of a hookline binary.");
    const flags = {
      "data-dir": join(this.directory, "data"),
      policy: join(this.directory, "policy.yaml"),
      listen: new URL(this.url).host,
      "allowed-networks": "127.0.0.0/8",
    };
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    const child = spawn(process.env.HOOKLINE_BIN, ["serve", ...args], {
      env: { PATH: process.env.PATH, HOOKLINE_OPERATOR_KEY: operatorKey, GORACE: "halt_on_error=1 atexit_sleep_ms=0" },
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.process = child;
    child.stderr.on("data", (chunk) => (this.stderr += chunk));

    const isReadyOrExited = async () =>
      child.exitCode !== null || (await fetch(`${this.url}/readyz`).catch(() => undefined))?.ok;
    await expect.poll(isReadyOrExited, { timeout: 90_000, intervals: [100] }).toBe(true);
    expect(child.exitCode, this.stderr).toBeNull();
  }

  async stop() {
    if (this.process?.exitCode === null && this.process.kill("SIGTERM")) await once(this.process, "exit");
    expect(this.stderr).not.toContain("WARNING: DATA RACE");
  }

  async destroy() {
    try {
      await this.stop();
    } finally {
      await rm(this.directory, { recursive: true });
    }
  }

  callApi<D>(query: string, variables?: object) {
    return callApi<D>(this.url, operatorKey, query, variables);
  }

  createLink(input: object) {
    return createConsoleLink(this.url, operatorKey, { userName: "admin@example.com", ...input });
  }

  async createOrganization(input: object) {
    const mutation = "mutation($input: CreateOrganizationInput!) { createOrganization(input: $input) { id } }";
    return (await this.callApi<{ createOrganization: { id: string } }>(mutation, { input })).createOrganization.id;
  }

  async createWebhook(input: object) {
    const mutation = "mutation($input: CreateWebhookInput!) { createWebhook(input: $input) { webhook { id } } }";
    const variables = { input: { name: "Billing", eventTypes: ["order.*"], ...input } };
    return (await this.callApi<{ createWebhook: { webhook: { id: string } } }>(mutation, variables)).createWebhook
      .webhook.id;
  }

  /** Publishes count events in one request, and returns their IDs. */
  async publish(organizationId: string, count = 1, input: object = {}) {
    const inputs = Array.from({ length: count }, () => ({ organizationId, type: "order.paid", ...input }));
    const mutation = "mutation($inputs: [EventInput!]!) { publishEvents(inputs: $inputs) { id } }";
    return (await this.callApi<{ publishEvents: { id: string }[] }>(mutation, { inputs })).publishEvents.map(
      ({ id }) => id,
    );
  }
}
