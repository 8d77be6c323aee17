/** Imports only point down this list, or along a row. */
const LAYERS = [
  "testing",
  "cli|tui|web|hosts",
  "session",
  "tools",
  "workflow|team|memory",
  "runners",
  "tree",
  "agent",
  "models|workspace|roles",
  "journal",
  "core",
];

const inside = (layers) => `^src/(${layers.join("|")})/`;

export default {
  forbidden: [
    ...LAYERS.slice(1).map((layer, above) => ({
      name: `${layer.replaceAll("|", "-")}-imports-upward`,
      severity: "error",
      // The demo plays the scripted model.
      from: { path: inside([layer]), pathNot: "^src/cli/demo/" },
      to: { path: inside(LAYERS.slice(0, above + 1)) },
    })),
    {
      name: "library-entry-imported-from-below",
      severity: "error",
      from: { path: inside(LAYERS.slice(2)) },
      to: { path: "^src/index\\.ts$" },
    },
    {
      name: "setup-imports-the-rest-of-session",
      severity: "error",
      from: { path: "^src/session/setup/" },
      to: { path: "^src/session/", pathNot: "^src/session/setup/" },
    },
    {
      name: "folder-in-no-layer",
      severity: "error",
      from: { path: "^src/[^/]+/", pathNot: inside(LAYERS) },
      to: {},
    },
    { name: "unresolved", severity: "error", from: {}, to: { path: "^\\.", couldNotResolve: true } },
  ],
  options: { tsPreCompilationDeps: true, exclude: "node_modules" },
};
