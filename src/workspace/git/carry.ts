import * as fs from "node:fs";
import { copyFile, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { readable } from "./git.ts";
import { inventory } from "./ignored.ts";
import { blockerOf, digest, entryAt, erase, onDisk } from "./paths.ts";

/** Up to here, a plain copy for each worktree is cheap. */
const SMALL = { files: 1000, bytes: 50 * 2 ** 20 };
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
  const { files, bytes, fingerprint, sample } = inventory(top, paths, /^(\.cache|\.vite.*|__pycache__)$/);
  if (!sample || (files <= SMALL.files && bytes <= SMALL.bytes)) return cargo;
  const shared = join(shelf, fingerprint);
  if (fs.existsSync(shared)) return { ...cargo, shared };
  await mkdir(shelf, { recursive: true });
  const draft = fs.mkdtempSync(join(shelf, "draft-"));
  try {
    if (canClone(sample, join(draft, "probe"))) return cargo;
    await sweep(shelf);
    const packages = paths.filter((path) => /(^|\/)(node_modules|\.?venv)(\/|$)/.test(path));
    await unpack({ ...cargo, paths: packages }, draft, shared);
    // Another process may have been first.
    if (!fs.existsSync(shared)) fs.renameSync(draft, shared);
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

/** Copies the cargo into `folder`, which will be at `home`, leaving alone what is already there. */
export async function unpack({ top, paths, shelf, shared }: Cargo, folder: string, home = folder): Promise<void> {
  const used = new Set<string>();
  const link = (target: string, path: string) => {
    if (target.startsWith(`${shelf}/`)) used.add(relative(shelf, target).replace(/\/.*/s, ""));
    fs.symlinkSync(target, join(folder, path));
  };
  const copy = async (path: string, entry: fs.Dirent | fs.Stats): Promise<void> => {
    const [from, to] = [join(top, path), join(folder, path)];
    if (entry.isSymbolicLink()) {
      // A link into the repository, as to a workspace package, must lead to the worktree's own files.
      const target = resolve(dirname(from), fs.readlinkSync(from));
      link(`${target}/`.startsWith(`${top}/`) ? relative(dirname(from), target) || "." : target, path);
    } else if (entry.isDirectory()) {
      if (shared && PACKAGE.test(path) && fs.existsSync(join(shared, path))) return link(join(shared, path), path);
      fs.mkdirSync(to);
      const entries = await readdir(from, { withFileTypes: true });
      await all(entries.map((inner) => copy(`${path}/${inner.name}`, inner)));
    } else if (entry.isFile()) {
      await copyFile(from, to, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL);
      if (LOCATED.test(path)) await relocate(to, top, home);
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
  for (const name of used) {
    await mkdir(join(shelf, name, ".users"), { recursive: true });
    fs.rmSync(join(shelf, name, ".users", digest(home)), { force: true });
    fs.symlinkSync(home, join(shelf, name, ".users", digest(home)));
  }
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
  for (const users of fs.globSync("*/.users", { cwd: shelf }).map((path) => join(shelf, path))) {
    if (fs.readdirSync(users).some((user) => fs.existsSync(join(users, user)))) continue;
    await rm(dirname(users), { recursive: true, force: true });
  }
}
