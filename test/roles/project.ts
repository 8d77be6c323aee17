import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** A repository in `repo/` and a home folder in `home/`, with these files. */
export function project(files: Record<string, string | Buffer> = {}) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), "covey-roles-")));
  onTestFinished(() => rmSync(base, { recursive: true }));
  for (const [path, content] of Object.entries({ "repo/.git/HEAD": "", "home/.profile": "", ...files })) {
    mkdirSync(dirname(join(base, path)), { recursive: true });
    writeFileSync(join(base, path), content);
  }
  return { base, cwd: join(base, "repo"), userHome: join(base, "home") };
}
