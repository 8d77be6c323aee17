import { expect, test } from "vitest";

// Without its install script, the `node` package has no binary, and scripts fall back on the system's Node.
test("the tests run on the Node that the package installs", () => {
  expect(process.versions.node).toMatch(/^24\./);
});
