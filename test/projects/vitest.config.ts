import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/projects/*.test.ts"],
    maxWorkers: "100%",
    testTimeout: 180_000,
    hookTimeout: 600_000,
  },
});
