/** A seed's folders and repository, and the notes that outlast a kill. */
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isText } from "./edits.ts";

/** More files than a worktree copies. */
const LARGE = 520;
/** Enough for worktrees to share one copy of the tracked files. */
const MANY = 2100;

export class World {
  constructor(top) {
    this.top = top;
    [this.cwd, this.home, this.log] = ["work", "data", "log"].map((name) => join(top, name));
    this.env = { PATH: process.env.PATH, HOME: join(top, "user"), COVEY_HOME: this.home, GIT_CONFIG_NOSYSTEM: "1" };
  }

  get places() {
    return { cwd: this.cwd, home: this.home, env: this.env };
  }

  create({ edits, nodes, hasLargeFolder, hasManyFiles }) {
    const packages = Array.from({ length: hasLargeFolder ? LARGE : 2 }, (_, index) => [`build/${index}`, ""]);
    const sources = Array.from({ length: hasManyFiles ? MANY : 0 }, (_, index) => [`sources/${index}`, ""]);
    const files = {
      "../user/.gitconfig": "[user]\nname = User\nemail = user@example.com\n[gc]\nauto = 0\n",
      "../log/notes": "",
      ".gitignore": "build/\n",
      "shared.txt": "first\n",
      "kept.txt": "kept\n",
      "user.txt": "first\n",
      "files/first": "first\n",
      "flow.yaml": JSON.stringify({ nodes }),
      ...Object.fromEntries([...packages, ...sources]),
      ...Object.fromEntries(
        edits.filter((edit) => !isText(edit)).map(({ marker }) => [`old/${marker}`, `${marker.toLowerCase()}\n`]),
      ),
    };
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.cwd, path)), { recursive: true });
      writeFileSync(join(this.cwd, path), text);
    }
    this.shell(
      "git init -qb main --template= && git add -A && git commit -qm First && git commit -qm Second --allow-empty",
    );
  }

  shell(command) {
    const { status, stdout, stderr } = spawnSync("sh", ["-c", command], {
      cwd: this.cwd,
      env: this.env,
      encoding: "utf8",
    });
    if (status !== 0) throw new Error(`${command} failed: ${stdout}${stderr}`);
    return stdout.trim();
  }

  lines(command) {
    return this.shell(command).split("\n").filter(Boolean);
  }

  /** The modes and the markers of a commit's files. */
  tree(name) {
    const entries = this.lines(`git ls-tree -r --format='%(path) %(objectmode)' ${name}`);
    return {
      modes: new Map(entries.map((entry) => entry.split(" "))),
      markers: this.lines(`git grep -hE '^([MU]_|JUNK|<<<|===|>>>)' ${name} || test $? = 1`),
    };
  }

  /** The same for the files on disk. */
  checkout() {
    const index = join(this.top, "index");
    rmSync(index, { force: true });
    return this.tree(this.shell(`export GIT_INDEX_FILE=${index}; git add -A && git write-tree`));
  }

  branches() {
    return this.lines("git for-each-ref --format='%(refname:short)' refs/heads/covey");
  }

  note(facts) {
    appendFileSync(join(this.log, "notes"), `${JSON.stringify(facts)}\n`);
  }

  get notes() {
    const lines = readFileSync(join(this.log, "notes"), "utf8").split("\n");
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}
