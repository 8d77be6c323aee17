import { join } from "node:path";
import { defineConfig } from "vitest/config";

/** Tests of local agents that can't hold for remote ones. docs/remote.md gives the reasons. */
const LOCAL_ONLY = ["1,000", "go before new ones", "a stop at any event"];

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
    testNamePattern: new RegExp(`^(?!.*(${LOCAL_ONLY.join("|")}))`),
    projects: [
      { test: { ...shared, name: "remote", include: ["test/remote/*.test.ts"] } },
      // Under this kit, every child is remote.
      {
        resolve: { alias: { "../kit.ts": join(import.meta.dirname, "all-remote.ts") } },
        test: { ...shared, name: "as-local", include: ["test/session/{delivery,waiting}.test.ts"] },
      },
    ],
  },
});
