import { existsSync, readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { edit } from "../../src/extensions/coding/tools/edit.ts";
import { find } from "../../src/extensions/coding/tools/find.ts";
import { grep } from "../../src/extensions/coding/tools/grep.ts";
import { read } from "../../src/extensions/coding/tools/read.ts";
import { write } from "../../src/extensions/coding/tools/write.ts";
import { agentIn, scratch } from "./files-fixture.ts";
import { setUp } from "./shell-fixture.ts";

/** A checkout and a worktree of it. With `mounted`, a plain third folder of those files stands for the mount. */
function worktree(files, { mounted, subfolder = "" } = {}) {
  const checkout = scratch(Object.fromEntries(Object.keys(files).map((path) => [path, "the user's"])));
  const folder = scratch(files);
  const top = mounted && scratch({ ...files, ...mounted });
  const copy = {
    folder: folder.root,
    checkout: checkout.root,
    lenders: [],
    mount: top && { top: top.root, async refresh() {} },
  };
  const workspace = { ...folder.workspace, root: folder.at(subfolder), origin: checkout.at(subfolder), copy };
  return { checkout, folder, seen: top ?? folder, workspace };
}

describe.each([
  ["a worktree", undefined],
  ["a mounted worktree", {}],
])("in %s", (_, mounted) => {
  test("the checkout's path names the worktree's file", async () => {
    const { checkout, seen, workspace } = worktree({ "src/a": "one" }, { mounted });
    const call = agentIn({ workspace });
    expect(await call(read, { path: checkout.at("src/a") })).toMatch("one");
    expect(await call(write, { path: checkout.at("src/a"), content: "two" })).toMatch("Replaced src/a");
    await call(edit, { path: "src/a", old_text: "two", new_text: "three" });
    expect(seen.get("src/a")).toBe("three");
    expect(checkout.get("src/a")).toBe("the user's");
  });

  test("a search takes the checkout's path, in a glob too", async () => {
    const { checkout, workspace } = worktree({ "src/a": "one", b: "one" }, { mounted });
    const call = agentIn({ workspace });
    expect(await call(grep, { pattern: "one", path: checkout.at("src") })).toBe("src/a:1:one");
    expect(await call(find, { pattern: checkout.at("src/*") })).toBe("src/a");
  });

  test("a symlink into the checkout leads to the worktree's file", async () => {
    const { checkout, seen, workspace } = worktree({ "src/a": "one" }, { mounted });
    seen.link("linked", checkout.at("src"));
    await agentIn({ workspace })(write, { path: "linked/new", content: "new" });
    expect(seen.get("src/new")).toBe("new");
    expect(readdirSync(checkout.at("src"))).toEqual(["a"]);
  });

  test("a denied file is denied under either name, whichever the rule uses", async () => {
    const { checkout, folder, workspace } = worktree({ "app/key": "", key: "" }, { mounted, subfolder: "app" });
    for (const file of ["app/key", "key"]) {
      const names = [checkout.at(file), folder.at(file), `../${file}`];
      for (const rule of names) {
        const call = agentIn({ workspace }, { deny: [`read(${rule})`], approves: true });
        for (const path of names) await expect(call(read, { path })).rejects.toThrow("deny rule");
      }
    }
  });

  test("a protected path needs approval under the checkout's name too", async () => {
    const { checkout, workspace } = worktree({}, { mounted });
    const writing = agentIn({ workspace })(write, { path: checkout.at(".mcp.json"), content: "" });
    await expect(writing).rejects.toThrow("can run commands");
  });

  test("saved outputs stay readable when the data folder is in the checkout", async () => {
    const { checkout, workspace } = worktree({}, { mounted });
    checkout.put("data/outputs/1", "saved");
    const call = agentIn({ workspace: { ...workspace, readable: [checkout.at("data/outputs")] } });
    expect(await call(read, { path: checkout.at("data/outputs/1") })).toMatch("saved");
  });
});

describe("a mount", () => {
  const packages = { "node_modules/.store/x/index.js": "installed" };

  test("shows the files that only it has, through its own symlinks, and takes the writes", async () => {
    const { folder, seen, workspace } = worktree({}, { mounted: packages });
    seen.link("node_modules/x", ".store/x");
    const call = agentIn({ workspace });
    const edited = await call(edit, { path: "node_modules/x/index.js", old_text: "installed", new_text: "patched" });
    expect(edited).toMatch("node_modules/.store/x/index.js");
    expect(seen.get("node_modules/x/index.js")).toBe("patched");
    expect(existsSync(folder.at("node_modules"))).toBe(false);
  });

  test("has no symlink that gets past the permissions", async () => {
    const { checkout, seen, workspace } = worktree({ ".env": "secret" }, { mounted: packages });
    seen.link("node_modules/env", checkout.at(".env"));
    seen.link("node_modules/out", checkout.outside);
    const call = agentIn({ workspace }, { deny: ["read(.env)"] });
    await expect(call(read, { path: "node_modules/env" })).rejects.toThrow("deny rule");
    await expect(call(write, { path: "node_modules/out/a", content: "" })).rejects.toThrow("outside the workspace");
  });

  test("has the checkout's neighbours as its own", async () => {
    const { checkout, seen, workspace } = worktree({}, { mounted: {} });
    checkout.put("../outside/a", "neighbour");
    seen.link("linked", "../outside");
    const call = agentIn({ workspace }, { approves: true });
    expect(await call(read, { path: "../outside/a" })).toMatch("neighbour");
    expect(await call(read, { path: "linked/a" })).toMatch("neighbour");
  });
});

test("in a real mount, file tools and commands see and change the same files", async () => {
  const checkout = scratch({ "node_modules/x/index.js": "installed", "src/a": "the user's" });
  const folder = scratch({ ".gitignore": "node_modules", "src/a": "the child's" });
  checkout.link("node_modules/own", checkout.at("src"));
  const { shell, run } = setUp();
  const copy = { folder: folder.root, checkout: checkout.root, lenders: [] };
  copy.mount = await shell.mount(copy, { source: checkout.root, paths: ["node_modules"], scratch: folder.outside });
  const workspace = { ...folder.workspace, origin: checkout.root, copy };
  const output = async (command) => (await run(command, { workspace })).excerpt;
  const call = agentIn({ workspace });

  expect(await call(read, { path: checkout.at("node_modules/own/a") })).toBe("1→the child's");
  expect(await call(find, { pattern: "*", path: "node_modules/x" })).toBe("node_modules/x/index.js");
  await call(edit, { path: "node_modules/x/index.js", old_text: "installed", new_text: "patched" });
  await call(write, { path: "node_modules/y/index.js", content: "added" });
  expect(await output("cat node_modules/[xy]/index.js")).toBe("patchedadded");
  expect(checkout.get("node_modules/x/index.js")).toBe("installed");

  await output("echo built > node_modules/x/built.js");
  expect(await call(grep, { pattern: "built", path: "node_modules" })).toBe("node_modules/x/built.js:1:built");
  expect(await call(grep, { pattern: "child|built" })).toBe("src/a:1:the child's");

  // Git changes the folder directly, after the mount has noted that the file is missing.
  await expect(call(read, { path: "src/merged" })).rejects.toThrow("doesn't exist");
  folder.put("src/merged", "merged");
  expect(await call(read, { path: "src/merged" })).toBe("1→merged");
});
