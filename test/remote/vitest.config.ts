import { join } from "node:path";
import { defineConfig } from "vitest/config";

const root = join(import.meta.dirname, "../..");
const shared = {
  root,
  maxWorkers: 2,
  testTimeout: 120_000,
  hookTimeout: 60_000,
  expect: { poll: { timeout: 60_000 } },
};

export default defineConfig({
  test: {
    root,
    globalSetup: "test/remote/setup.ts",
    projects: [
      { test: { ...shared, name: "remote", include: ["test/remote/*.test.ts"] } },
      // Under this kit, every child is remote. Tests that only hold for local agents are in scheduling.test.ts.
      {
        resolve: { alias: { "../kit.ts": join(import.meta.dirname, "all-remote.ts") } },
        test: { ...shared, name: "as-local", include: ["test/session/{delivery,waiting}.test.ts"] },
      },
    ],
  },
});
