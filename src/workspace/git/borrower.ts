/**
 * The repository that a child's own git commands use. It borrows the objects of the user's repository and has a copy
 * of its refs, so the child needs to write nothing there. Covey trusts none of it: it only fetches from it, which
 * obeys none of its settings and checks every object.
 */
import * as fs from "node:fs";
import { join } from "node:path";
import type { GitWorktree } from "../../core/worktree.ts";
import type { Git } from "./git.ts";
import { bytesOf, entryAt, entryIn, erase, replaceFile } from "./paths.ts";

const OPERATIONS = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  BISECT_LOG: "bisect",
};
const FETCH = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no"];
const LOCAL = { settings: ["protocol.file.allow=always"] };
/** Keeps the refs as they were copied, to tell the child's own from them. */
const LENT = "lent-refs";
/** What a commit holds depends on these, and the user's global config may choose them by the repository's path. */
const BY_PATH = String.raw`^(user\.\w+|core\.(autocrlf|eol))$`;
const SHA256_LENGTH = 64;

interface Fetched {
  /** Empty if git can't read it. */
  head: string;
  /** Its own branches and stash, where they have commits that neither HEAD nor the user's refs lead to. */
  strays: string[];
}

export class Borrower {
  /** Its git folder. */
  readonly folder: string;
  readonly #lender: string;
  readonly #id: string;
  readonly #git: Git;

  /** `git` runs in the user's repository. */
  constructor(git: Git, { folder, repository, id }: GitWorktree) {
    this.folder = join(folder, ".git");
    this.#lender = repository;
    this.#id = id;
    this.#git = git;
  }

  get exists(): boolean {
    return entryAt(this.folder)?.isDirectory() === true;
  }

  /** Such as a rebase that is in progress. */
  get operation(): string | undefined {
    return Object.entries(OPERATIONS).find(([file]) => fs.existsSync(join(this.folder, file)))?.[1];
  }

  /** Since its HEAD was last set. */
  get hasCommitted(): boolean {
    return this.#read("logs/HEAD").includes("\tcommit");
  }

  /** Detaches HEAD at `commit`, and makes the repository if it is missing. */
  async setHead(commit: string): Promise<void> {
    if (!this.exists) await this.#create(commit);
    if (entryIn(this.folder, "logs/HEAD")) erase(join(this.folder, "logs/HEAD"));
    replaceFile(join(this.folder, "HEAD"), `${commit}\n`);
  }

  /** Renews its copy of the user's refs, since the old ones may lead to commits that the user has pruned. */
  async lend(): Promise<void> {
    const kinds = ["refs/heads", "refs/tags", "refs/remotes"];
    const refs = await this.#git.run(["for-each-ref", "--format=%(objectname) %(refname)", ...kinds]);
    if (!this.exists || this.operation) return;
    const nameOf = (line: string) => line.slice(line.indexOf(" "));
    const lent = this.#lent();
    // A branch must not move while it is checked out.
    const current = nameOf(this.#read("HEAD").trim());
    const own = (this.#read("packed-refs").match(/^\w+ .+/gm) ?? []).filter(
      (line) => !lent.has(line) || nameOf(line) === current,
    );
    const lines = new Map([...refs.split("\n"), ...own].filter(Boolean).map((line) => [nameOf(line), line]));
    const shallow = join(this.#lender, "shallow");
    if (fs.existsSync(shallow)) replaceFile(join(this.folder, "shallow"), fs.readFileSync(shallow));
    replaceFile(join(this.folder, "packed-refs"), bytesOf([...lines.values(), ""].join("\n")));
    replaceFile(join(this.folder, LENT), bytesOf([refs, ...own.filter((line) => lent.has(line))].join("\n")));
  }

  /** Brings its commits into the user's repository, which is known to have `known`. */
  async fetch(known: string): Promise<Fetched> {
    try {
      const listing = await this.#git.run(["ls-remote", this.folder], LOCAL);
      const head = /^\w+(?=\tHEAD$)/m.exec(listing)?.[0] ?? "";
      if (head && head !== known) await this.#git.run([...FETCH, this.folder, head], LOCAL);
      const lent = this.#lent();
      const own = [...listing.matchAll(/^(\w+)\t(refs\/(?:heads\/.+|stash))$/gm)]
        .map(([, tip = "", ref = ""]) => ({ tip, ref }))
        .filter(({ tip, ref }) => tip !== head && !lent.has(`${tip} ${ref}`));
      const tips = own.map(({ tip }) => tip);
      const apart = await this.#keep(tips, [known, head]).catch(() => tips);
      return { head, strays: own.filter(({ tip }) => apart.includes(tip)).map(({ ref }) => ref) };
    } catch {
      return { head: "", strays: [] };
    }
  }

  /** Keeps the user's `git gc` from pruning what the tips build on. Gives the commits that only they lead to. */
  async #keep(tips: string[], others: string[]): Promise<string[]> {
    if (tips.length === 0) return [];
    await this.#git.run([...FETCH, this.folder, ...tips.map((tip) => `${tip}:refs/covey/${this.#id}/${tip}`)], LOCAL);
    const query = ["rev-list", ...tips, "--not", ...others, "--branches", "--tags", "--remotes"];
    return (await this.#git.run(query)).split("\n");
  }

  #lent(): Set<string> {
    return new Set(this.#read(LENT).split("\n"));
  }

  #read(path: string): string {
    return entryIn(this.folder, path)?.isFile() ? fs.readFileSync(join(this.folder, path), "latin1") : "";
  }

  async #create(commit: string): Promise<void> {
    const settings = await this.#git.config(BY_PATH);
    const config = [
      `[include]\npath = ${quoted(join(this.#lender, "config"))}`,
      "[core]\nrepositoryformatversion = 1\nbare = false\nsparseCheckout = false",
      ...(commit.length === SHA256_LENGTH ? ["[extensions]\nobjectformat = sha256"] : []),
      ...[...settings].map(([key, value]) => `[${key.replace(".", "]\n")} = ${quoted(value)}`),
    ];
    erase(this.folder);
    const write = (file: string, text: string) => fs.writeFileSync(join(this.folder, file), `${text}\n`);
    for (const inner of ["objects/info", "refs", "info"]) fs.mkdirSync(join(this.folder, inner), { recursive: true });
    write("config", config.join("\n"));
    write("objects/info/alternates", join(this.#lender, "objects"));
    for (const path of ["hooks", "info/exclude", "info/attributes"]) {
      const [from, to] = [join(this.#lender, path), join(this.folder, path)];
      if (fs.existsSync(from)) (path === "hooks" ? fs.symlinkSync : fs.copyFileSync)(from, to);
    }
    await this.lend();
  }
}

function quoted(value: string): string {
  return `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}
