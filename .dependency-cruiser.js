/** Imports only point down this list, or along a row. */
const LAYERS = [
  "testing",
  "cli|hosts",
  "tui|web",
  "client|display",
  "session",
  "extensions",
  "tree",
  "agent|config",
  "tools|models|workspace|roles",
  "journal",
  "core",
];

/** The extensions that build on others. All the rest stand alone. */
const USES = {
  teams: ["worktrees"],
  workflows: ["worktrees"],
  remote: ["worktrees", "memory"],
};

const inside = (folders) => `^src/(${folders.join("|")})/`;
const rule = (name, from, to) => ({ name, severity: "error", from, to });

export default {
  forbidden: [
    ...LAYERS.slice(1).map((layer, above) =>
      rule(
        `${layer.replaceAll("|", "-")}-imports-upward`,
        // The demo plays the scripted model, and the last two take the types that extensions add to the journal.
        { path: inside([layer]), pathNot: "^src/(cli/demo/|core/(events|state)\\.ts$)" },
        { path: inside(LAYERS.slice(0, above + 1)) },
      ),
    ),
    rule(
      "core-imports-more-than-the-added-types",
      { path: "^src/core/" },
      { path: "^src/", pathNot: "^src/(core/|extensions/fold\\.ts$)" },
    ),
    rule(
      "core-runs-an-extension",
      { path: "^src/core/" },
      { path: "^src/extensions/", dependencyTypesNot: ["type-only"] },
    ),
    rule("library-entry-imported-from-below", { path: inside(LAYERS.slice(2)) }, { path: "^src/index\\.ts$" }),
    rule("import-circle", {}, { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } }),
    rule(
      "undeclared-import-of-an-extension",
      { path: "^src/extensions/([^/]+)/", pathNot: inside(Object.keys(USES).map((name) => `extensions/${name}`)) },
      { path: "^src/extensions/[^/]+/", pathNot: "^src/extensions/$1/" },
    ),
    ...Object.entries(USES).map(([name, others]) =>
      rule(
        `undeclared-import-of-an-extension-by-${name}`,
        { path: `^src/extensions/${name}/` },
        { path: "^src/extensions/[^/]+/", pathNot: inside([name, ...others].map((each) => `extensions/${each}`)) },
      ),
    ),
    rule(
      "display-imports-past-the-client",
      { path: "^src/(tui|web)/" },
      { path: "^src/", pathNot: "^src/($1|client|display)/" },
    ),
    rule("folder-in-no-layer", { path: "^src/[^/]+/", pathNot: inside(LAYERS) }, {}),
    rule("unresolved", {}, { path: "^\\.", couldNotResolve: true }),
  ],
  options: { tsPreCompilationDeps: true, exclude: "node_modules" },
};
