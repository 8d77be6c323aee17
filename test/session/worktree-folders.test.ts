import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { git, latch, next, repository, writeFiles } from "../kit.ts";
import { bash, obedient, open, PACKAGES } from "./worktree-kit.ts";

const MODES = [
  ["the default mode", undefined],
  ["full mode", "full"],
];

test("a queued child costs no folder", async () => {
  const held = latch();
  const script = { "/root/a": [[bash("true")], () => held.pass("Done.")] };
  const { session, places, child } = await open({ script, maxRunning: 1 });
  child("a", "");
  await held.reached;
  child("b", "touch b");
  await next(session, ({ type, agent }) => type === "spawned" && agent === "/root/b");
  const folders = readdirSync(join(places.home, "worktrees")).filter((name) => !name.includes("."));
  held.open();
  expect(folders).toEqual([expect.stringContaining("-a-")]);
});

test.each(MODES)("in %s, a reused folder holds nothing of the last child", async (_, permissions) => {
  const files = ["edited", "chmodded", "gone/file", "remade/file", "replaced/file", "build/old", "untouched"];
  const places = repository({
    ".gitignore": "build/\nnode_modules/\n",
    ...Object.fromEntries(files.map((path) => [path, "first\n"])),
    ...PACKAGES,
  });
  const { child } = await open({ places, permissions });
  const survey = [
    "find . -name .git -prune -o -print0 | sort -z | xargs -0 ls -ld | awk '{print $1, $NF}' | cksum",
    "cat edited remade/file build/old node_modules/p/1",
    "git status --short; git for-each-ref; git stash list; git config covey.mine; ls .git/hooks | cksum",
    "ls -i untouched",
  ].join("; ");
  const mess = [
    "echo child | tee edited build/old build/new node_modules/p/1 node_modules/p/new new; chmod +x chmodded",
    "rm -r gone remade replaced node_modules/p/2; mkdir remade empty; echo child > remade/file; touch replaced",
    "chmod 700 build; git tag mine",
    // The sandbox refuses these.
    "git config covey.mine yes && mkdir -p .git/hooks && touch .git/hooks/mine || true",
  ].join("; ");
  const { text: fresh } = await child("first", survey).wait();
  expect(fresh).toMatch(/\d+ untouched/);
  // It runs as the check, since a child that changes ignored files keeps its folder.
  expect(await child("messy", "true", { check: mess }).wait()).toMatchObject({ stop_reason: "done" });
  // The inode shows that it is the same folder.
  expect((await child("second", survey).wait()).text).toBe(fresh);
});

test("a reused folder lacks the last child's work once its merge is undone", async () => {
  const { child } = await open({ places: repository({ f: "first\n", "gone/file": "", untouched: "" }) });
  const survey = "ls -lR . | cut -c1-10; cat f; git log --format=%s; ls -i untouched";
  const { text: fresh } = await child("first", survey).wait();
  expect(fresh).toMatch(/\d+ untouched/);
  const a = child(
    "a",
    "echo child | tee f new; chmod +x f; rm -r gone; git add -A; git -c user.name=A -c user.email=a@example.com commit -qm Work",
  );
  await a.wait();
  await a.undoMerge();
  expect((await child("second", survey).wait()).text).toBe(fresh);
});

test.each(MODES)(
  "in %s, an empty folder that a check needs arrives from a large repository",
  async (_, permissions) => {
    const places = repository(Object.fromEntries(Array.from({ length: 2100 }, (_, n) => [`src/${n % 30}/${n}`, ""])));
    const { child } = await open({ places, permissions });
    const result = await child("a", "mkdir src/1/logs; rm -r src/2", { check: "touch src/1/logs/out" }).wait();
    expect(result).toMatchObject({ merged: true, files: expect.arrayContaining(["src/1/logs"]) });
    expect(readdirSync(join(places.cwd, "src/1/logs"))).toEqual([]);
    expect(readdirSync(join(places.cwd, "src"))).not.toContain("2");
  },
);

test("a child whose lines touch those of the set-up command is told so, and so is its parent", async () => {
  const { child, read } = await open({ places: repository({ f: "first\n" }), worktreeSetup: "echo set-up >> f" });
  const result = await child("a", "sed -i.old s/set-up/mine/ f; rm f.old").wait();
  expect(result).toMatchObject({ stop_reason: "merge_conflict", error: expect.stringContaining("set-up command") });
  expect(read("f")).toBe("first\n");
});

test.each(MODES)("in %s, an edit in a submodule fails the merge with the reason", async (_, permissions) => {
  const places = repository({ f: "first\n" });
  git(places, "-c", "protocol.file.allow=always", "submodule", "add", "-q", repository({ g: "" }).cwd, "module");
  git(places, "commit", "-qm", "Add a submodule");
  const { child, read } = await open({ places, permissions });
  const { error } = await child("a", "echo child | tee f module/g").wait();
  expect(error).toContain("module/g inside a submodule");
  expect([read("f"), read("module/g")]).toEqual(["first\n", ""]);
});

test.each(MODES)(
  "in %s, a session in a subfolder has its children work, check and merge there",
  async (_, permissions) => {
    const top = repository({ "app/f": "first\n", "lib/g": "shared\n" });
    const { child, read } = await open({ places: { ...top, cwd: join(top.cwd, "app") }, permissions });
    const result = await child("a", "cat ../lib/g >> f", { check: "grep -q shared f" }).wait();
    expect(result).toMatchObject({ merged: true, files: ["f"] });
    expect(read("f")).toBe("first\nshared\n");
  },
);

test.each(MODES)("in %s, a service in a worktree sees a file tool's edit", async (_, permissions) => {
  const places = repository({ f: "first\n", ".gitignore": "node_modules/\n" });
  writeFiles(places.cwd, PACKAGES);
  const waitFor = (condition) => `until ${condition}; do sleep 0.02; done`;
  const moves = [
    [bash(`cat f > ready; ${waitFor("grep -q edited f")}; cp f seen; sleep 300`, { service: true })],
    [bash(waitFor("test -s ready")), call("read", { path: "f" })],
    [call("edit", { path: "f", old_text: "first", new_text: "edited" })],
    [bash(`${waitFor("test -s seen")}; cat seen`)],
    obedient,
  ];
  const { child } = await open({ places, permissions, script: { "/root/a": moves } });
  expect((await child("a", "", { merge: false }).wait()).text).toContain("edited");
});
