import { defineConfig } from "tsdown";

const shared = { platform: "node", target: "node22.19", fixedExtension: false } as const;

export default defineConfig([
  // The library leaves its dependencies outside, to share zod and the AI SDK with its host.
  { ...shared, entry: { index: "src/index.ts", testing: "src/testing/index.ts" }, outDir: "dist/lib", dts: true },
  // The command takes them in, because finding and reading modules is most of a start.
  {
    ...shared,
    entry: "src/cli/main.ts",
    outDir: "dist/cli",
    dts: false,
    deps: {
      // These two find their binaries relative to their own files.
      neverBundle: [/^@anthropic-ai\/sandbox-runtime/, "@vscode/ripgrep"],
      alwaysBundle: (id) => !/^(node:|@anthropic-ai\/sandbox-runtime|@vscode\/ripgrep)/.test(id),
      onlyBundle: false,
    },
  },
]);
