import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { codingTools } from "../src/index.ts";
import { eventsOf, start, writeFiles } from "./kit.ts";

const TOP = join(import.meta.dirname, "..");
const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(TOP, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const textOf = (page) => readFileSync(join(TOP, page), "utf8");
const MANUAL = PAGES.map(textOf).join("\n");

/** What snippets take from the reader's own program. */
const GIVEN = `
declare const session: import("covey-agents").Session;
declare const openSession: typeof import("covey-agents").openSession;
declare const roles: import("covey-agents").Role[];
declare const message: string;
declare const orders: { find(id: string, options: { signal: AbortSignal }): unknown };
declare function pay(amount: number): unknown;
`;

/** The compiler's complaints about files that use the built package. */
async function typeErrorsIn(files) {
  const folder = join(TOP, "dist/snippets");
  const tsconfig = JSON.stringify({ extends: "../../tsconfig.json", include: ["."], exclude: [] });
  rmSync(folder, { recursive: true, force: true });
  writeFiles(folder, { ...files, "tsconfig.json": tsconfig });
  const errors = await promisify(execFile)(join(TOP, "node_modules/.bin/tsc"), ["-p", folder]).then(
    () => "",
    (error) => error.stdout || error.message,
  );
  rmSync(folder, { recursive: true });
  return errors;
}

/** Each row of each table, as its cells, with the heading of the table's first column. */
const ROWS = [...MANUAL.matchAll(/(?:^\|.*\n)+/gm)].flatMap(([table]) => {
  const [[heading], , ...rows] = table.match(/.+/g).map((row) => row.split(/ *\| */).slice(1));
  return rows.map((cells) => ({ heading, cells }));
});

/** The first word of each piece of code, as in `path` and `full: true`. */
const namesIn = (text) => [...text.matchAll(/`(\w*)[^`]*`/g)].map(([, name]) => name);
const listedUnder = (title) => ROWS.flatMap(({ heading, cells }) => (heading === title ? namesIn(cells[0]) : []));

test("the code in the docs compiles against the built package", async () => {
  const snippets = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], index) => [
      `${page.replace("/", "-")}.${index}.ts`,
      `${code}export {};\n`,
    ]),
  );
  expect(snippets.length).toBeGreaterThan(10);
  expect(await typeErrorsIn({ ...Object.fromEntries(snippets), "given.d.ts": GIVEN })).toBe("");
});

test("every link to a file of the project leads somewhere", () => {
  const links = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/\]\((?!\w+:|#)([^)#]+)/g)].map(([, link]) => join(dirname(page), link)),
  );
  expect(links.filter((link) => !existsSync(join(TOP, link)))).toEqual([]);
  expect(PAGES.filter((page) => page !== "README.md" && !links.includes(page))).toEqual([]);
});

/** Covey's own tools, as models see them with each feature on. */
async function allTools() {
  const server = { command: process.execPath, args: [join(TOP, "test/mcp-tools/server.ts")] };
  const tools = [];
  for (const options of [{}, { team: true }, { coordinator: true }, { mcpServers: { server } }]) {
    const { session } = await start(() => "Done.", { tools: codingTools(), ...options });
    await session.run("go");
    tools.push(...(await eventsOf(session)).find(({ type }) => type === "prompt_stored").body.tools);
  }
  return tools.filter(({ name }) => !name.startsWith("mcp__"));
}

test("every tool has a row in a table of tools, and its parameters are named there or in a table of its own", async () => {
  const tools = await allTools();
  expect(new Set(listedUnder("Tool"))).toEqual(new Set(tools.map(({ name }) => name)));
  const missing = tools.flatMap(({ name, inputSchema }) => {
    const rows = ROWS.filter(({ heading, cells }) => heading === "Tool" && namesIn(cells[0]).includes(name));
    const named = [...rows.flatMap(({ cells }) => namesIn(cells[1])), ...listedUnder(`Parameter of \`${name}\``)];
    return Object.keys(inputSchema.properties).flatMap((key) => (named.includes(key) ? [] : `${name}: ${key}`));
  });
  expect([...new Set(missing)]).toEqual([]);
});

test("the table of events has every type of event, and no other", async () => {
  const table = JSON.stringify(Object.fromEntries(listedUnder("Types").map((type) => [type, true])));
  const code = `import type { Event } from "covey-agents";
export const table: Record<Event["type"], true> = ${table};
// @ts-expect-error If any string were a type, any table would do.
export const other: Event["type"] = "other";`;
  expect(await typeErrorsIn({ "events.ts": code })).toBe("");
});
