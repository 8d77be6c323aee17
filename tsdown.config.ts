import { defineConfig, type Rolldown, type UserConfig } from "tsdown";

/** The first two find their binaries relative to their own files. The others are imported only if they are installed. */
const EXTERNAL = /^(@anthropic-ai\/sandbox-runtime|@vscode\/ripgrep|react-devtools-core|@temporalio\/)/;

/** Without it, React's slower development build is bundled. */
const PRODUCTION = { NODE_ENV: "production" };

/** An `import` of a built-in module evaluates all its lazy exports: `node:http` alone then loads undici and HTTP/2. */
const lazyBuiltins: Rolldown.Plugin = {
  name: "lazy-builtins",
  renderChunk(code, { fileName }) {
    if (!fileName.endsWith(".js")) return null;
    // Only a chunk's opening lines are sure to be imports, and not text in a string.
    return code.replace(/^(import .*\n)+/, (imports) => imports.replace(BUILTIN_IMPORT, declaration));
  },
};

const BUILTIN_IMPORT = /^import (?:(?:\* as )?([\w$]+)(?:, )?)?(\{.+\})? from ("node:[\w/]+");$/gm;

function declaration(_line: string, whole: string | undefined, parts: string | undefined, id: string): string {
  const patterns = [whole, parts?.replaceAll(" as ", ": ")].filter(Boolean);
  return patterns.map((pattern) => `const ${pattern} = globalThis.process.getBuiltinModule(${id});`).join("\n");
}

const shared: UserConfig = {
  platform: "node",
  target: "node22.19",
  fixedExtension: false,
  plugins: [lazyBuiltins],
  checks: { pluginTimings: false },
};

export default defineConfig([
  // The library leaves its dependencies outside, to share zod and the AI SDK with its host.
  {
    ...shared,
    entry: { index: "src/index.ts", testing: "src/testing/index.ts", pi: "src/hosts/pi/extension.ts" },
    outDir: "dist/lib",
    dts: true,
  },
  // The command takes them in, because finding and reading modules is most of a start.
  {
    ...shared,
    entry: "src/cli/main.ts",
    outDir: "dist/cli",
    dts: false,
    nodeProtocol: true,
    env: PRODUCTION,
    deps: { neverBundle: [EXTERNAL], alwaysBundle: (id) => !EXTERNAL.test(id), onlyBundle: false },
    // All that a run needs at once is one file. What the source imports lazily stays apart.
    outputOptions: { codeSplitting: { groups: [{ name: "start", test: /src.cli.(program|commands.run)\.ts$/ }] } },
  },
  // A worker has Temporal bundle this file.
  { ...shared, entry: "src/runners/remote/workflow.ts", outDir: "dist/remote", dts: false },
  // The dashboard's page takes in all that it needs, so that it asks no other host for anything.
  {
    entry: "src/web/app/main.tsx",
    outDir: "dist/web",
    platform: "browser",
    target: "es2024",
    tsconfig: "src/web/app/tsconfig.json",
    dts: false,
    minify: true,
    env: PRODUCTION,
    deps: { alwaysBundle: () => true, onlyBundle: false },
    checks: shared.checks,
    copy: "src/web/app/static/*",
  },
]);
