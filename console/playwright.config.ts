import { defineConfig } from "@playwright/test";
import { launchOptions } from "./scripts/chromium";
import type { Options } from "./tests/fixtures";

export default defineConfig<object, Options>({
  testDir: "tests",
  workers: 2,
  forbidOnly: true,
  reporter: "list",
  timeout: 120_000,
  expect: { timeout: 20_000 },
  use: {
    launchOptions,
    actionTimeout: 20_000,
    reducedMotion: "reduce",
    permissions: ["clipboard-read", "clipboard-write"],
    screenshot: "only-on-failure",
  },
  projects: [
    { name: "keys_and_sessions" },
    {
      name: "sessions_only",
      use: { management: "sessions_only" },
      testMatch: ["recovery.spec.ts", "operator.spec.ts"],
    },
  ],
});
