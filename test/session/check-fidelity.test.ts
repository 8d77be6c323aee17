/** A check ends as it would in the user's checkout, had the child's change just been saved there. */
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { git, latch, repository, start, writeFiles } from "../kit.ts";

const FILES = { ".gitignore": "node_modules\n*.local\ndist\n", "package.json": "{}", "a.txt": "a\n" };
const packages = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`node_modules/dep/${n}`, "old"]));

async function work(places, command, check, meanwhile = () => {}) {
  const working = latch();
  const script = {
    "*": [
      [call("bash", { command })],
      () => working.pass("done"),
      ...Array(2).fill("Check at fault: it lacks my files."),
    ],
  };
  const { session } = await start(script, { places, tools: codingTools() });
  const child = session.spawn({ message: "go", isolation: "worktree", merge: true, check });
  await working.reached;
  meanwhile();
  working.open();
  return await child.wait();
}

test.each([
  ["a new ignored file", 3, "echo new > key.local", "key.local"],
  ["a patch to a copied package", 3, "echo new > node_modules/dep/0", "node_modules/dep/0"],
  ["a patch to a mounted package", 600, "echo new > node_modules/dep/0", "node_modules/dep/0"],
  [
    "a package folder made again",
    600,
    "rm -r node_modules; mkdir node_modules; echo new > node_modules/x",
    "node_modules/x",
  ],
])("%s doesn't make a check pass, and is still the child's afterwards", async (_, count, command, file) => {
  const places = repository(FILES);
  writeFiles(places.cwd, packages(count));
  const result = await work(places, `echo b >> a.txt; ${command}`, `cat node_modules/dep/[01]; grep new ${file}`);
  expect(result.stop_reason).toBe("check_failed");
  expect(result.error).toMatch(/oldold[\s\S]*without your changes to files that git ignores/);
  expect(readFileSync(join(result.worktree, file), "utf8")).toBe("new\n");
});

test("a package that the work asks for counts, and the parent is told to install it", async () => {
  const places = repository(FILES);
  writeFiles(places.cwd, packages(600));
  const result = await work(places, `echo '{"b":1}' > package.json; echo new > node_modules/b`, "cat node_modules/b");
  expect(result).toMatchObject({ merged: true, install: true, files: ["package.json"] });
  expect(existsSync(join(places.cwd, "node_modules/b"))).toBe(false);
});

test("a build that the check makes again is no reason to keep the folder", async () => {
  const build = "mkdir -p dist; cp a.txt dist/a";
  const result = await work(repository(FILES), `echo b >> a.txt; ${build}`, `${build}; grep b dist/a`);
  expect(result.merged).toBe(true);
  expect(result.worktree).toBeUndefined();
});

test("git shows a check the user's branch and staged files, and the work as uncommitted", async () => {
  const places = repository(FILES);
  const check = `test "$(git branch --show-current; git status --short)" = "$(printf 'topic\\n M a.txt\\nA  staged')"`;
  const result = await work(
    places,
    "echo b >> a.txt; git -c user.name=a -c user.email=a@localhost commit -qam b",
    check,
    () => {
      git(places, "switch", "-qc", "topic");
      writeFiles(places.cwd, { staged: "" });
      git(places, "add", "staged");
    },
  );
  expect(result).toMatchObject({ merged: true, files: ["a.txt"] });
});

test("a filter finds the key that it keeps in the git folder", async () => {
  const places = repository({ ...FILES, ".gitattributes": "a.txt filter=keyed" });
  writeFiles(places.cwd, { ".git/keyed/key": "" });
  git(places, "config", "filter.keyed.clean", 'cat "$(git rev-parse --git-dir)/keyed/key" -');
  git(places, "config", "filter.keyed.smudge", "cat");
  git(places, "config", "filter.keyed.required", "true");
  expect((await work(places, "echo b >> a.txt", "git diff | grep '^+b'")).merged).toBe(true);
});

test.each([
  ["moves", "git -C lib commit -q --allow-empty -m Next && git commit -qam Bump", ""],
  ["checks out", "git submodule -q update --init", "git submodule -q deinit lib"],
])("a check follows a submodule that the user %s meanwhile", async (_, meanwhile, before) => {
  const places = repository(FILES);
  git(places, "-c", "protocol.file.allow=always", "submodule", "-q", "add", repository({ l: "l" }).cwd, "lib");
  git(places, "commit", "-qm", "Add lib");
  const identity = { GIT_AUTHOR_NAME: "a", GIT_COMMITTER_NAME: "a", EMAIL: "a@localhost" };
  const run = (command) => execSync(command || ":", { cwd: places.cwd, env: { ...places.env, ...identity } });
  run(before);
  const check = 'cat lib/l; test "$(git status --short)" = " M a.txt"';
  expect((await work(places, "echo b >> a.txt", check, () => run(meanwhile))).merged).toBe(true);
});

const COMMIT = "git -c user.name=a -c user.email=a@localhost commit -q";

test.each([
  ["branches from main", `git switch -qc fix main; echo b >> a.txt; ${COMMIT} -am b`],
  ["resets to main", "git reset -q --hard main; echo b >> a.txt"],
  ["amends its first commit", `echo b >> a.txt; ${COMMIT} -a --amend -m b`],
  ["squashes into its first commit", "git reset -q --soft main; echo b >> a.txt"],
])("the user's uncommitted work survives a child that %s", async (_, command) => {
  const places = repository({ ...FILES, edited: "old" });
  writeFiles(places.cwd, { edited: "mine", untracked: "mine" });
  expect(await work(places, command, "grep mine edited untracked")).toMatchObject({ merged: true, files: ["a.txt"] });
  expect(git(places, "status", "--short")).toBe("M a.txt\n M edited\n?? untracked");
});

test.each([
  ["a hard reset", "touch bug", "git reset -q --hard $(git log --format=%H --grep=uncommitted)"],
  ["a reset of its own commit", `touch bug; git add bug; ${COMMIT} -m bug`, "git reset -q --hard main"],
  ["a squash", "touch bug", "git reset -q --soft main; git rm -qf bug"],
])("work that a child drops by %s stays dropped", async (_, first, second) => {
  const places = repository({ ...FILES, edited: "old" });
  writeFiles(places.cwd, { edited: "mine" });
  const meanwhile = () => {
    writeFiles(places.cwd, { later: "mine" });
    return "Done.";
  };
  const bash = (command) => [call("bash", { command })];
  const script = { "/root/a": [bash(first), meanwhile, bash(`${second}; echo b >> a.txt`), "Fixed."] };
  const { session } = await start(script, { places, tools: codingTools() });
  const child = session.spawn({ name: "a", message: "Go", isolation: "worktree", merge: true, check: "test ! -e bug" });
  expect(await child.wait()).toMatchObject({ merged: true, files: ["a.txt"] });
  expect(git(places, "status", "--short")).toBe("M a.txt\n M edited\n?? later");
});

test("such a child's change to a line that the user has changed is a conflict", async () => {
  const places = repository(FILES);
  writeFiles(places.cwd, { "a.txt": "mine\n" });
  expect((await work(places, "git checkout -q main; echo b > a.txt", "true")).stop_reason).toBe("merge_conflict");
  expect(readFileSync(join(places.cwd, "a.txt"), "utf8")).toBe("mine\n");
});

test("a new file in a folder that the child stops ignoring is its work, and the parent's files there are not", async () => {
  const places = repository(FILES);
  writeFiles(places.cwd, { "dist/old": "" });
  const { files } = await work(places, "sed -i /dist/d .gitignore; echo new > dist/new; git add -A", "cat dist/new");
  expect(files).toEqual([".gitignore", "dist/new"]);
});

test("what the child wrote to the home folder doesn't make a check pass", async () => {
  const { error, diffstat } = await work(repository(FILES), "touch ~/package && echo b >> a.txt", "cat ~/package");
  expect(diffstat).toContain("1 file changed");
  expect(error).toContain("No such file");
});

test("a check can't reach a server that runs other files, and can use its port", async () => {
  const listen = (then) => `node -e 'net.createServer().listen(8123, () => ${then})'`;
  const serve = call("bash", { command: listen('fs.writeFileSync("up.local", "")'), service: true });
  const edit = call("bash", { command: "until test -e up.local; do sleep 0.05; done; echo b >> a.txt" });
  const { session } = await start(
    { "*": [[serve], [edit], "done"] },
    { places: repository(FILES), tools: codingTools() },
  );
  const child = session.spawn({ message: "go", isolation: "worktree", merge: true, check: listen("process.exit()") });
  expect(await child.wait()).toMatchObject({ merged: true, diffstat: expect.stringContaining("1 file changed") });
});

test("a follow-up to a merged child finds the parent's present files", async () => {
  const places = repository(FILES);
  const steps = [
    [call("bash", { command: "echo b >> a.txt" })],
    "done",
    [call("bash", { command: "cat a.txt later" })],
    ({ last }) => last,
  ];
  const { session } = await start({ "*": steps }, { places, tools: codingTools() });
  const child = session.spawn({ message: "go", isolation: "worktree", merge: true });
  await child.wait();
  writeFiles(places.cwd, { later: "later" });
  await child.followUp("look");
  expect((await child.wait()).text).toBe("a\nb\nlater");
});
