import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig, type Rolldown, type UserConfig } from "tsdown";
import manifest from "./package.json" with { type: "json" };

/** What every start needs. Finding and reading modules is most of a start, so these are bundled. */
const START_UP = [
  "@cfworker/json-schema",
  "diff",
  "env-paths",
  "eventsource-parser",
  "fastest-levenshtein",
  "picomatch",
];

/**
 * The command bundles all that comes before a first request or the terminal UI's first frame. The library doesn't,
 * because it must use the same zod and AI SDK as its host.
 */
const COMMAND_START_UP = [
  ...START_UP,
  ...["commander", "zod"],
  ...["provider", "anthropic", "deepseek", "google", "openai", "openai-compatible"].map((name) => `@ai-sdk/${name}`),
  ...["cli-truncate", "ink", "marked", "react", "string-width", "wrap-ansi"],
  // An SDK that is preloaded to trace the command may be installed where the command can't find this peer.
  "@opentelemetry/api",
];

const packageOf = (id: string) => /^(@[^/]+\/)?[^/]+/.exec(id)?.[0] ?? id;
const isInPackage = (file = "") => file.includes("/node_modules/");

/** Bundles these packages with all that they import. Any other is loaded from the user's install. */
function bundling(packages: string[]): UserConfig["deps"] {
  // Ink imports this only if it is installed.
  const optional = "react-devtools-core";
  return {
    alwaysBundle: (id, importer) => id !== optional && (isInPackage(importer) || packages.includes(packageOf(id))),
    neverBundle: [optional],
    onlyBundle: false,
  };
}

/** Fails the build if the source imports a package that users' installs and audits wouldn't know of. */
const declaredOnly: Rolldown.Plugin = {
  name: "declared-only",
  resolveId: {
    order: "pre",
    filter: { id: /^(?!node:)[@a-z]/ },
    handler(id, importer) {
      const name = packageOf(id);
      if (!importer || isInPackage(importer) || name in manifest.dependencies || name in manifest.peerDependencies)
        return;
      this.error(`${importer} imports ${name}, which ships with it. Add it to "dependencies" in package.json.`);
    },
  },
};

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

/** The packages that a bundle takes in ask that their licences go with it. */
const licences: Rolldown.Plugin = {
  name: "licences",
  generateBundle(_options, bundle) {
    const modules = Object.values(bundle).flatMap((file) => (file.type === "chunk" ? file.moduleIds : []));
    const folders = new Set(modules.flatMap((id) => /^\/.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id) ?? []));
    const source = [...folders].sort().map(licenceOf).join("\n\n");
    if (source) this.emitFile({ type: "asset", fileName: "LICENSES.txt", source });
  },
};

function licenceOf(folder: string): string {
  const read = (file: string) => readFileSync(join(folder, file), "utf8").trim();
  const { name, version, license } = JSON.parse(read("package.json"));
  const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`=== ${name} ${version} (${license}) ===`, ...texts.map(read)].join("\n\n");
}

/** An old Node would fail in whichever chunk it evaluates first, with no word of why. */
const NEEDS_NODE = `if (!globalThis.process.getBuiltinModule?.("node:sqlite")) throw new Error("Covey needs Node 22.19 or later.");`;

const shared: UserConfig = {
  platform: "node",
  target: "node22.19",
  fixedExtension: false,
  nodeProtocol: true,
  plugins: [declaredOnly, lazyBuiltins, licences],
  checks: { pluginTimings: false },
  // Otherwise a command that takes one thing from the library's entry would load all that it exports.
  treeshake: { moduleSideEffects: (id) => (id === join(import.meta.dirname, "src/index.ts") ? false : undefined) },
};

export default defineConfig([
  {
    ...shared,
    entry: { index: "src/index.ts", testing: "src/testing/index.ts", pi: "src/hosts/pi/extension.ts" },
    outDir: "dist/lib",
    dts: true,
    outputOptions: { postBanner: ({ fileName }) => (fileName.endsWith(".js") ? NEEDS_NODE : "") },
    deps: bundling(START_UP),
  },
  {
    ...shared,
    entry: "src/cli/main.ts",
    outDir: "dist/cli",
    dts: false,
    env: PRODUCTION,
    deps: bundling(COMMAND_START_UP),
    // All that a run needs at once is one file. What the source imports lazily stays apart.
    outputOptions: { codeSplitting: { groups: [{ name: "start", test: /src.cli.(program|commands.run)\.ts$/ }] } },
  },
  // A worker has Temporal bundle this file.
  { ...shared, entry: "src/extensions/remote/workflow.ts", outDir: "dist/remote", dts: false },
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
    plugins: [declaredOnly, licences],
    checks: shared.checks,
    copy: "src/web/app/static/*",
  },
]);
