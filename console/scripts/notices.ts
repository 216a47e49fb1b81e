import { readFileSync } from "node:fs";
import type { Plugin } from "vite";

// Monaco bundles this font but omits it from its third-party notices.
const iconFontNotice = `## codicon.ttf (CC-BY-4.0)

Codicons, copyright Microsoft Corporation, from https://github.com/microsoft/vscode-codicons, unchanged.
The licence is at https://creativecommons.org/licenses/by/4.0/.
`;

/** Appends to the licence file the notices for third-party code that bundled packages have vendored. */
export function appendNotices(licenseFileName: string, noticePaths: string[]): Plugin {
  return {
    name: "append-notices",
    generateBundle: {
      order: "post",
      handler(_options, bundle) {
        const file = bundle[licenseFileName];
        if (file?.type !== "asset") this.error(`The bundle has no asset named ${licenseFileName}.`);
        const sections = noticePaths.map((path) => `## ${path}\n\n${readFileSync(`node_modules/${path}`, "utf8")}`);
        file.source = [file.source, iconFontNotice, ...sections].join("\n").replaceAll("\r\n", "\n");
      },
    },
  };
}
