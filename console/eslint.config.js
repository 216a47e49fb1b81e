import js from "@eslint/js";
import reactHooks from "eslint-plugin-react-hooks";
import { defineConfig, globalIgnores } from "eslint/config";
import tseslint from "typescript-eslint";

export default defineConfig(
  globalIgnores(["dist", "test-results", "app/api/generated.ts"]),
  js.configs.recommended,
  tseslint.configs.strict,
  {
    files: ["app/**", "playground/**"].map((directory) => `${directory}/*.{ts,tsx}`),
    extends: [tseslint.configs.recommendedTypeChecked, reactHooks.configs.flat.recommended],
    languageOptions: { parserOptions: { projectService: true } },
  },
);
