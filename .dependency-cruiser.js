export default {
  forbidden: [{ name: "unresolved", severity: "error", from: {}, to: { path: "^\\.", couldNotResolve: true } }],
  options: { tsPreCompilationDeps: true, exclude: "node_modules" },
};
