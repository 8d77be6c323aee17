/** Seatbelt can't run here, so these read the profile that a command would get. */
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { openCheckoutHider, openJail } from "../../src/workspace/shell/sandbox/macos.ts";

const copy = { folder: "/data/tree", checkout: "/project", lenders: [{ real: "/project/.git", alias: "/data/l/0" }] };

async function profileOf(rules = {}) {
  const proxy = createServer();
  onTestFinished(() => void proxy.close());
  const jail = await openJail({ bash: "/bin/bash", proxy });
  const usual = {
    writable: ["/temp", "/project"],
    protected: ["/project/.covey"],
    readable: [],
    hidden: [],
    sockets: [],
  };
  return jail.wrap("true", { ...usual, ...rules }).argv.at(-1);
}

/** What follows each such head, up to the next rule. */
const rulesOf = (profile, head) =>
  profile
    .split(/\n(?=\()/)
    .filter((rule) => rule.startsWith(`(${head}\n`))
    .join("\n");

test("only Covey's own protected paths are refused, and not a package's editor settings", async () => {
  const refused = rulesOf(await profileOf(), "deny file-write*");
  expect(refused).toMatch("/project/.covey");
  expect(refused).not.toMatch(/idea|vscode/);
});

test("nothing but the writable folders and what mktemp makes can be written", async () => {
  const profile = await profileOf();
  expect(profile).toMatch("(deny default");
  const allowed = rulesOf(profile, "allow file-write*");
  const folders = [...allowed.matchAll(/subpath "(.*?)"/g)].map(([, path]) => path);
  expect(folders.filter((path) => !/^\/(dev|proc)\//.test(path))).toEqual(["/temp", "/project"]);
  const patterns = [...allowed.matchAll(/regex (".*")/g)].map(([, text]) => new RegExp(JSON.parse(text)));
  const isOpen = (name) => patterns.some((pattern) => pattern.test(`/private/var/folders/ab/cd/T/${name}`));
  expect(["tmp.Xy12", "tmp.Xy12/a/b", "other", "other/tmp.a"].filter(isOpen)).toEqual(["tmp.Xy12", "tmp.Xy12/a/b"]);
});

test("a command keeps the session's TMPDIR", async () => {
  expect(await profileOf()).not.toMatch("TMPDIR=");
});

test("sockets work in the writable folders that have none of the machine's", async () => {
  const open = async (sockets) =>
    [...(await profileOf({ sockets })).matchAll(/remote unix-socket \(subpath "(.*?)"/g)].map(([, path]) => path);
  expect(await open([])).toEqual(["/temp", "/project"]);
  expect(await open(["/project/db.sock"])).toEqual(["/temp"]);
});

test("a worktree's commands can't read the checkout, apart from its git folder", async () => {
  const profile = await profileOf({ copy, writable: [copy.folder], protected: [] });
  expect(rulesOf(profile, "deny file-read*")).toMatch('(subpath "/project")');
  expect(rulesOf(profile, "allow file-read*")).toMatch('(subpath "/project/.git")');
});

test("neither can a check outside the sandbox", async () => {
  const [, , profile] = (await openCheckoutHider())(["true"], copy);
  expect(profile).toMatch(/deny file-read\*.*"\/project"\).*allow file-read\* \(subpath "\/project\/.git"/s);
});
