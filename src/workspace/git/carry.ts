import * as fs from "node:fs";
import { copyFile, cp, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { below } from "../files/paths.ts";
import { inventory } from "./ignored.ts";
import { blockerOf, digest, entryAt, erase, onDisk, readable } from "./paths.ts";

/** Up to here, a plain copy for each worktree is cheap. */
const SMALL = { files: 1000, bytes: 50 * 2 ** 20 };
const VOLATILE = /^(\.cache|\.vite.*|__pycache__)$/;
/** An installed package. What lies beside one, such as `.bin` and `.cache`, is written to in normal use. */
const PACKAGE = /(^|\/)(node_modules\/([^.@/][^/]*|@[^/]+\/[^/]+|\.pnpm\/[^/]+@[^/]+)|site-packages\/[^./_][^./]*)$/;
/** Launchers and editable installs, which name their checkout by its absolute path. */
const LOCATED = /(^|\/)((\.bin|\.?venv\/bin)\/[^/]+|site-packages\/([^/]+\.(pth|egg-link)|__editable__[^/]+))$/;

/** Ignored files on their way to new worktrees. */
export interface Cargo {
  top: string;
  paths: string[];
  /** Where this repository's shared copies are. */
  shelf: string;
  /** A shared copy of `paths`, into which worktrees link their packages. */
  shared?: string;
}

/**
 * Each worktree gets its own copy where that is cheap. Otherwise they share one copy of the packages.
 * No link leads to the parent's files, so these are safe even without a sandbox.
 */
export async function pack(top: string, paths: string[], shelf: string): Promise<Cargo> {
  const cargo = { top, paths, shelf };
  const packages = paths.filter((path) => /(^|\/)(node_modules|\.?venv)(\/|$)/.test(path));
  const { files, bytes, fingerprint, sample } = await inventory(top, packages, VOLATILE);
  if (!sample || (files <= SMALL.files && bytes <= SMALL.bytes)) return cargo;
  await mkdir(shelf, { recursive: true });
  // A copy's name ends in its own fingerprint, so one that an agent without a sandbox has changed is passed over.
  const nameOf = async (copy: string) => `${fingerprint}-${(await inventory(copy, packages, VOLATILE)).fingerprint}`;
  for (const name of fs.readdirSync(shelf).filter((name) => name.startsWith(fingerprint))) {
    if (name === (await nameOf(join(shelf, name)))) return { ...cargo, shared: join(shelf, name) };
  }
  const draft = fs.mkdtempSync(join(shelf, "draft-"));
  try {
    if (canClone(sample, join(draft, "probe"))) return cargo;
    await sweep(shelf);
    await unpack({ ...cargo, paths: packages }, draft, true);
    const shared = join(shelf, await nameOf(draft));
    fs.renameSync(draft, shared);
    return { ...cargo, shared };
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

function canClone(file: Buffer, to: string): boolean {
  try {
    fs.copyFileSync(file, to, fs.constants.COPYFILE_FICLONE_FORCE);
    return true;
  } catch {
    return false;
  } finally {
    erase(to);
  }
}

/** Copies the cargo into `folder`, leaving alone what is already there. */
export async function unpack({ top, paths, shelf, shared }: Cargo, folder: string, standalone = false): Promise<void> {
  const used = new Set<string>();
  const link = (target: string, path: string) => {
    fs.symlinkSync(target, join(folder, path));
    if (!below(shelf, target)) return;
    const users = join(shelf, relative(shelf, target).replace(/\/.*/s, ""), ".users");
    if (used.has(users)) return;
    used.add(users);
    fs.mkdirSync(users, { recursive: true });
    erase(join(users, digest(folder)));
    fs.symlinkSync(folder, join(users, digest(folder)));
  };
  const copy = async (path: string, entry: fs.Dirent | fs.Stats): Promise<void> => {
    const [from, to] = [join(top, path), join(folder, path)];
    if (entry.isSymbolicLink()) {
      const target = resolve(dirname(from), fs.readlinkSync(from));
      // One shared copy never leans on another, which may be swept.
      if (standalone && below(shelf, target)) return await cp(target, to, { recursive: true, verbatimSymlinks: true });
      // A link into the repository, as to a workspace package, must lead to the worktree's own files.
      link(below(top, target) ? relative(dirname(from), target) || "." : target, path);
    } else if (entry.isDirectory()) {
      if (shared && PACKAGE.test(path) && fs.existsSync(join(shared, path))) return link(join(shared, path), path);
      fs.mkdirSync(to);
      const entries = await readdir(from, { withFileTypes: true });
      await all(entries.map((inner) => copy(`${path}/${inner.name}`, inner)));
    } else if (entry.isFile()) {
      await copyFile(from, to, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL);
      if (LOCATED.test(path)) await relocate(to, top, folder);
    }
  };
  await all(
    paths.map(async (rawPath) => {
      const path = readable(rawPath);
      const entry = entryAt(join(top, path));
      if (!entry || blockerOf(folder, rawPath) || entryAt(onDisk(folder, rawPath))) return;
      fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
      await copy(path, entry);
    }),
  );
}

/** Waits for every copy even when one fails, so that clean-up finds nothing still writing. */
async function all(copies: Promise<void>[]): Promise<void> {
  for (const result of await Promise.allSettled(copies)) {
    // A cache file may vanish while the parent works.
    if (result.status === "rejected" && result.reason.code !== "ENOENT") throw result.reason;
  }
}

async function relocate(file: string, top: string, home: string): Promise<void> {
  const text = await readFile(file, "utf8");
  if (text.includes(top) && !text.includes("\0")) await writeFile(file, text.split(top).join(home));
}

/** Deletes the shared copies that were linked to, but only by worktrees that are gone. */
export async function sweep(shelf: string): Promise<void> {
  for (const name of fs.existsSync(shelf) ? fs.readdirSync(shelf) : []) {
    const users = join(shelf, name, ".users");
    if (!fs.existsSync(users) || fs.readdirSync(users).some((user) => fs.existsSync(join(users, user)))) continue;
    // Renamed first, so that no new worktree links to it while it goes.
    const doomed = join(shelf, `gone-${digest(name)}`);
    fs.renameSync(join(shelf, name), doomed);
    erase(join(doomed, ".users"));
    await rm(doomed, { recursive: true, force: true });
  }
}
