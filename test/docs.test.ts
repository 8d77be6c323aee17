import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { codingTools } from "../src/index.ts";
import { start, writeFiles } from "./kit.ts";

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

test("the code in the docs compiles against the built package", async () => {
  const folder = join(TOP, "dist/snippets");
  const snippets = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], index) => [
      `${page.replace("/", "-")}.${index}.ts`,
      `${code}export {};\n`,
    ]),
  );
  const tsconfig = JSON.stringify({ extends: "../../tsconfig.json", include: ["."], exclude: [] });
  rmSync(folder, { recursive: true, force: true });
  writeFiles(folder, { ...Object.fromEntries(snippets), "given.d.ts": GIVEN, "tsconfig.json": tsconfig });
  const { stdout } = await promisify(execFile)(join(TOP, "node_modules/.bin/tsc"), ["-p", folder]).catch(
    (error) => error,
  );
  rmSync(folder, { recursive: true });
  expect([snippets.length > 10, stdout]).toEqual([true, ""]);
});

test("every link to a file of the project leads somewhere", () => {
  const links = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/\]\((?!\w+:|#)([^)#]+)/g)].map(([, link]) => join(dirname(page), link)),
  );
  expect(links.filter((link) => !existsSync(join(TOP, link)))).toEqual([]);
  expect(PAGES.filter((page) => page !== "README.md" && !links.includes(page))).toEqual([]);
});

test("every tool and each of its parameters is documented", async () => {
  const { session } = await start(() => "", { tools: codingTools(), team: true });
  const { tools } = session.journal.event(session.state.agents.get("/root").spec.prompt).body;
  const names = tools.flatMap(({ name, inputSchema }) => [name, ...Object.keys(inputSchema.properties)]);
  expect([...new Set(names)].filter((name) => !new RegExp(`\`[^\`\n]*\\b${name}\\b`).test(MANUAL))).toEqual([]);
});

test("every type of event is documented", () => {
  const source = ["events", "team", "workflow", "remote"].map((name) => textOf(`src/core/${name}.ts`)).join("\n");
  const payloads = [...source.matchAll(/interface \w*Payloads\b.*?^}/gms)].join("\n");
  const types = [...payloads.matchAll(/^ {2}(\w+):/gm)].map(([, type]) => type);
  expect(types.length).toBeGreaterThan(30);
  expect(types.filter((type) => !textOf("docs/library.md").includes(`\`${type}\``))).toEqual([]);
});
