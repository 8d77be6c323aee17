import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { git, repository, start, writeFiles } from "../kit.ts";

/** A checkout whose ignored folder holds two repositories and `size` more files, and a child that runs a command. */
async function afterCommand(size, commandFor) {
  const places = repository({ a: "1", ".gitignore": "vendor\n" });
  writeFiles(places.cwd, Object.fromEntries(Array.from({ length: size }, (_, n) => [`vendor/files/${n}`, ""])));
  git(places, "init", "-q", "--template=", "vendor/library");
  git(places, "init", "-q", "--template=", "--bare", "vendor/bare");
  const read = (path) => readFileSync(join(places.cwd, path), "utf8");
  const config = read("vendor/library/.git/config");
  const mark = join(places.env.HOME, "obeyed");
  const command = `${commandFor(`touch ${mark}`)} && echo 2 > a && echo ran`;
  const script = { "*": [[call("bash", { command })], ({ last }) => last] };
  const { session } = await start(script, { places, tools: codingTools() });
  const result = await session.spawn({ message: "Go", isolation: "worktree", merge: true, check: "true" }).wait();
  expect(result.text).toMatch(/^ran$/m);
  return { result, read, config, mark, has: (path) => existsSync(join(places.cwd, path)) };
}

const hook = (folder, line) => `mkdir ${folder}/hooks && echo '${line}' > ${folder}/hooks/post-index-change`;

describe.each([
  ["copied", 0],
  ["shown through the overlay", 600],
])("a repository in an ignored folder that is %s", (_, size) => {
  test("keeps the child's hooks and settings from the user, and from Covey's git", async () => {
    const { read, config, mark, has } = await afterCommand(
      size,
      (line) => `${hook("vendor/library/.git", line)} && chmod +x vendor/library/.git/hooks/* &&
        git -C vendor/library config core.fsmonitor '${line}' && touch vendor/library/new`,
    );
    expect(read("a")).toBe("2\n");
    expect(read("vendor/library/.git/config")).toBe(config);
    expect(has("vendor/library/.git/hooks")).toBe(false);
    expect(existsSync(mark)).toBe(false);
  });

  test.each([
    ["as it is", "true"],
    ["with a HEAD that git rejects", "echo x > vendor/bare/HEAD"],
  ])("gets no hook that the child adds by force, %s", async (_, spoil) => {
    const { has } = await afterCommand(
      size,
      (line) => `${spoil} && ${hook("vendor/bare", line)} && git add -f vendor/bare/hooks`,
    );
    expect(has("vendor/bare/hooks/post-index-change")).toBe(false);
  });
});
