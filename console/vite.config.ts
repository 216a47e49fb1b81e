import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";
import { appendNotices } from "./scripts/notices.ts";
import { workersAsChunks } from "./scripts/workers.ts";

const serverUrl = "http://127.0.0.1:8080";
const licenseFileName = "licenses.txt";
const noticePaths = ["monaco-editor/ThirdPartyNotices.txt", "prettier/THIRD-PARTY-NOTICES.md"];

// mode selects the app: "console" or "playground". The apps share no chunks, so a change to the console does not alter
// the Playground's large bundle.
export default defineConfig(({ mode }) => ({
  root: mode === "console" ? "app" : "playground",
  base: `/${mode}`,
  plugins: [react(), mode === "playground" && [workersAsChunks(), appendNotices(licenseFileName, noticePaths)]],
  css: {
    postcss: {
      plugins: [
        {
          // Both apps use system fonts, so remove every @font-face rule except that of Monaco's icon font.
          postcssPlugin: "no-text-fonts",
          AtRule: { "font-face": (rule) => void (rule.toString().includes("codicon.ttf") || rule.remove()) },
        },
      ],
    },
  },
  build: {
    outDir: `../dist/${mode}`,
    emptyOutDir: true,
    assetsInlineLimit: 0,
    cssCodeSplit: false,
    modulePreload: false,
    reportCompressedSize: false,
    license: { fileName: licenseFileName },
    chunkSizeWarningLimit: 3000,
    rolldownOptions: { checks: { moduleLevelDirective: false }, output: { codeSplitting: mode === "playground" } },
  },
  server: { proxy: { "/graphql": { target: serverUrl, ws: true }, "/console/session": { target: serverUrl } } },
}));
