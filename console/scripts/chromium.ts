import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { LaunchOptions } from "@playwright/test";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((directory) => [join(directory, "chromium"), join(directory, "chromium-browser")])
  .find((path) => existsSync(path));
if (!executablePath) throw new Error("Neither `chromium` nor `chromium-browser` was found on PATH. Install Chromium.");

/** Launch options for the system's Chromium, with background network traffic disabled. */
export const launchOptions: LaunchOptions = {
  executablePath,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
};
