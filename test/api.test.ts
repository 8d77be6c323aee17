/** The library as a user's editor shows it: the declarations of the built package, held against the docs. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";

const read = (path) => readFileSync(join(import.meta.dirname, "..", path), "utf8");
const all = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);

const TYPES = readdirSync(join(import.meta.dirname, "../dist/lib"))
  .filter((name) => name.endsWith(".d.ts") && name !== "pi.d.ts")
  .map((name) => read(`dist/lib/${name}`))
  .join("\n");

/** Each class that users hold, and the page that has its members. */
const CLASSES = {
  AgentHandle: "library",
  HostTasks: "tasks",
  HostTeam: "teams",
  JournalError: "library",
  OutsideMail: "hosts",
  OutsideRoot: "hosts",
  Refusal: "library",
  Session: "library",
  Transcript: "client",
  Workflow: "workflows",
};

/** A client reads these, and docs/client.md names the fields that it can rely on. */
const STATE = ["State", "TeamState"];

/**
 * Types that only compute other types. `Event<"spawned">` names what `Payloads` holds, and the `Added` ones are the
 * extensions' own fields.
 */
const HELPERS = /^(Payloads|Added\w*|SessionCommand|Fresh|ItemOf|None|Texts|Values|With)$/;

/** The bundler declares an export as `Result$1` if something else has its name. */
function declaredNamesOf(entry) {
  const text = read(`dist/lib/${entry}.d.ts`);
  const listed = all(text, /^export (?:type )?\{(.*)\}/gm).flatMap((list) => all(list, /(?:^|,) *(?:type )?([\w$]+)/g));
  return [...listed, ...all(text, /^export (?:declare )?\w+ (\w+)/gm)];
}

function exportsOf(entry) {
  return declaredNamesOf(entry)
    .map((name) => name.replace(/\$\d+$/, ""))
    .sort();
}

/** By name, the code of each type, class and function, and of each constant that is exported. */
const DECLARATIONS = new Map(
  TYPES.replace(/\/\*\*.*?\*\/|\/\/#[^\n]*/gs, "")
    .split(/^(?=import|export|declare|interface|type)/m)
    .flatMap((code) => {
      const [name] = all(code, /^(?:export declare \w+|declare class|interface|type) ([\w$]+)/g);
      return name ? [[name, code]] : [];
    }),
);

/** The types that a declaration names. In place of a type that it extends or intersects, those of that type count. */
function typesIn(name) {
  const code = DECLARATIONS.get(name).replace(/"[^"]*"/g, "");
  const bases = all(code, /^interface .* extends (.*) \{/g).join();
  const isBase = (type) => all(bases, /([\w$]+)/g).includes(type) || (/^type/.test(code) && isOperand(code, type));
  const types = all(code, /(?<![.\w])([A-Z][\w$]*)/g);
  const isParameter = (type) => code.includes(`${type} extends`);
  return types
    .filter((type) => type !== name && !isParameter(type) && DECLARATIONS.has(type) && !HELPERS.test(type))
    .flatMap((type) => (isBase(type) ? typesIn(type) : [type]));
}

const isOperand = (code, type) => code.includes(`${type} &`) || code.includes(`& ${type}`);

function membersOf(name) {
  const [body] = all(TYPES, new RegExp(`(?:class|interface) ${name}\\b[^\n]*(\n.*?)^}`, "gms"));
  const members = [...body.matchAll(/(\*\/)?\n {2}(?:readonly |get )?(\w+)/g)];
  return members.map(([, comment, member]) => ({ member, comment }));
}

describe.each([
  ["index", "library"],
  ["testing", "testing"],
])("the exports of %s", (entry, page) => {
  test("are those that the docs list", () => {
    const table = all(read(`docs/${page}.md`).split("## Exports")[1], /^(\|.*)/gm).join();
    expect(exportsOf(entry)).toEqual(all(table, /`(\w+)`/g).sort());
  });

  test("name only types that are exported", () => {
    const exported = [...declaredNamesOf("index"), ...declaredNamesOf(entry)];
    const uses = declaredNamesOf(entry).flatMap((name) => typesIn(name).map((type) => ({ type, in: name })));
    expect(uses.length).toBeGreaterThan(10);
    expect(uses.filter(({ type }) => !exported.includes(type))).toEqual([]);
  });

  test("each have a doc comment", () => {
    const commented = all(TYPES, /\*\/\n(?:export )?(?:declare )?\w+ (\w+)/g);
    expect(exportsOf(entry).filter((name) => !commented.includes(name))).toEqual([]);
  });
});

test("the types show no inner class, and use no package's types but zod's and the AI SDK's", () => {
  expect(all(TYPES, /declare class (\w+)/g).sort()).toEqual([...Object.keys(CLASSES), ...STATE].sort());
  const packages = new Set(all(TYPES, /^import .* from "([^.].*)";$/gm));
  expect([...packages].sort()).toEqual(["@ai-sdk/provider", "node:http", "zod"]);
});

test.each([
  ...Object.entries(CLASSES).filter(([name]) => !["Refusal", "JournalError"].includes(name)),
  ...["SessionOptions", "StoredSession", "CallContext"].map((name) => [name, "library"]),
  ["Client", "client"],
  ["Settings", "configuration"],
])("each member of %s has a doc comment, and a place in %s.md", (name, page) => {
  const code = all(read(`docs/${page}.md`), /(```.*?```|`.*?`)/gs).join();
  const members = membersOf(name);
  expect(members.length).toBeGreaterThan(2);
  expect(members.filter(({ member, comment }) => !comment || !new RegExp(`\\b${member}\\b`).test(code))).toEqual([]);
});
