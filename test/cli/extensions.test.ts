import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { repository } from "../kit.ts";

const COVEY = join(import.meta.dirname, "../../bin/covey.js");

/** `covey roles` loads the config as a run does, and needs no model. */
function rolesWith(module) {
  const { cwd, env } = repository({
    "package.json": "{}",
    ".covey/config.json": '{ "extensions": ["./weather.ts"] }',
    ".covey/weather.ts": module,
    ".covey/agents/forecaster.md": "---\nname: forecaster\ndescription: Forecasts.\ntools: weather\n---\nForecast.",
  });
  return promisify(execFile)(process.execPath, [COVEY, "roles", "--trust"], { cwd, env }).catch((error) => error);
}

test("a project's module can define a tool without installing Covey or zod", async () => {
  const { stdout, stderr } = await rolesWith(`
    import { defineTool, type Extension } from "covey-agents";
    import * as z from "zod";
    const weather = defineTool({ name: "weather", description: "Look.", input: z.object({}), run: () => "Sunny." });
    export default { name: "weather", tools: [weather] } satisfies Extension;`);
  expect(stderr).toBe("");
  expect(stdout).toContain("tools: weather");
});

test("a syntax error in a module is shown with its line", async () => {
  const { stderr } = await rolesWith("\n\nexport default { name: ;");
  expect(stderr).toMatch(/the extension \.\/weather\.ts can't be loaded.*weather\.ts:3/);
});
