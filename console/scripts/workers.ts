import type { Plugin } from "vite";

const suffix = "?worker";
const prefix = "\0worker:";

/**
 * Builds each `?worker` import as a chunk of the main bundle. By default Vite creates a separate bundle, which
 * duplicates shared libraries and omits the worker's packages from the licence file.
 */
export function workersAsChunks(): Plugin {
  return {
    name: "workers-as-chunks",
    apply: "build",
    enforce: "pre",
    resolveId: {
      filter: { id: /\?worker$/ },
      async handler(source, importer) {
        const script = await this.resolve(source.slice(0, -suffix.length), importer);
        return script && prefix + script.id;
      },
    },
    // Remove Monaco's fallback worker factory, which would bundle the JSON worker a second time.
    transform: {
      filter: { id: /monaco-editor\/.*\/workerManager\.js$/ },
      handler: (code) => code.replace(/createWorker: \(\) => new Worker\(.*/, ""),
    },
    load: {
      filter: { id: new RegExp(`^${prefix}`) },
      handler(id) {
        const chunk = this.emitFile({ type: "chunk", id: id.slice(prefix.length) });
        return `export default function () {
          return new Worker(import.meta.ROLLUP_FILE_URL_${chunk}, { type: "module" });
        }`;
      },
    },
  };
}
