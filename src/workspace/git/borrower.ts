/**
 * The repository that a child's own git commands use. It borrows the objects of the user's repository and has a copy
 * of its refs, so the child needs to write nothing there. Covey trusts none of it: it only fetches from it, which
 * obeys none of its settings and checks every object.
 */
import * as fs from "node:fs";
import { join } from "node:path";
import type { GitWorktree } from "../../core/worktree.ts";
import type { Git } from "./git.ts";
import { entryAt, entryIn, erase, raw, replaceFile } from "./paths.ts";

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
const SHA256_LENGTH = 64;

interface Fetched {
  /** Empty if git can't read it. */
  head: string;
  /** Branches, tags and a stash whose commits stay behind. */
  strays: string[];
}

export class Borrower {
  /** Its git folder. */
  readonly folder: string;
  readonly #lender: string;
  readonly #git: Git;

  /** `git` runs in the user's repository. */
  constructor(git: Git, { folder, repository }: GitWorktree) {
    this.folder = join(folder, ".git");
    this.#lender = repository;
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
    replaceFile(join(this.folder, "HEAD"), commit);
  }

  /** Brings its HEAD's commits into the user's repository, which is known to have `known`. */
  async fetch(known?: string): Promise<Fetched> {
    try {
      const listing = await this.#git.run(["ls-remote", this.folder], LOCAL);
      const lent = new Set(this.#read(LENT).split("\n"));
      const own = [...listing.matchAll(/^(\w+)\t(refs\/(?!remotes\/)[^^\n]+)$/gm)].filter(
        ([, tip, ref]) => !lent.has(`${tip} ${ref}`),
      );
      const head = /^\w+(?=\tHEAD$)/m.exec(listing)?.[0] ?? "";
      if (head && head !== known && !(await this.#present([head])).has(head)) {
        await this.#git.run([...FETCH, this.folder, head], LOCAL);
      }
      const present = await this.#present(own.map(([, tip = ""]) => tip));
      return { head, strays: own.flatMap(([, tip = "", ref = ""]) => (present.has(tip) ? [] : [ref])) };
    } catch {
      return { head: "", strays: [] };
    }
  }

  /** The commits that the user's repository has. Unlike `cat-file`, this makes no partial clone download them. */
  async #present(commits: string[]): Promise<Set<string>> {
    if (commits.length === 0) return new Set();
    const query = ["rev-list", "--no-walk", "--missing=allow-any", "--ignore-missing", "--stdin"];
    return new Set((await this.#git.run(query, { input: `${commits.join("\n")}\n` })).split("\n"));
  }

  #read(path: string): string {
    return entryIn(this.folder, path)?.isFile() ? fs.readFileSync(join(this.folder, path), "latin1") : "";
  }

  async #create(commit: string): Promise<void> {
    const [refs, identity] = await Promise.all([
      this.#git.run(["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"]),
      // The user's global config may choose these by the repository's path.
      this.#git.config(String.raw`^user\.(name|email)$`),
    ]);
    const config = [
      `[include]\npath = ${quoted(join(this.#lender, "config"))}`,
      "[core]\nrepositoryformatversion = 1\nbare = false\nsparseCheckout = false",
      ...(commit.length === SHA256_LENGTH ? ["[extensions]\nobjectformat = sha256"] : []),
      ...[...identity].map(([key, value]) => `[user]\n${key.slice("user.".length)} = ${quoted(value)}`),
    ];
    erase(this.folder);
    const write = (file: string, text: string) =>
      fs.writeFileSync(join(this.folder, file), text && `${text}\n`, "latin1");
    for (const inner of ["objects/info", "refs", "info"]) fs.mkdirSync(join(this.folder, inner), { recursive: true });
    write("config", raw(config.join("\n")));
    for (const file of ["packed-refs", LENT]) write(file, refs);
    write("objects/info/alternates", raw(join(this.#lender, "objects")));
    for (const path of ["hooks", "info/exclude", "info/attributes", "shallow"]) {
      const [from, to] = [join(this.#lender, path), join(this.folder, path)];
      if (fs.existsSync(from)) (path === "hooks" ? fs.symlinkSync : fs.copyFileSync)(from, to);
    }
  }
}

function quoted(value: string): string {
  return `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}
