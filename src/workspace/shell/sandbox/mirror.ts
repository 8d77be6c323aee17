/**
 * Shows the machine's files through overlays. A socket can't be connected to through one, and writes to one go to a
 * folder of the session. An overlay can't cover a folder with a mount point in it, so such a folder is split: its
 * entries get placeholders in a new folder, and each is shown by itself.
 */
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { statsOf } from "../../files/entries.ts";
import { below } from "../../files/paths.ts";
import { ancestors, raw, readable } from "../../git/paths.ts";
import type { Bind } from "./mounts.ts";
import { type MountNamespace, overlayOptions } from "./namespace.ts";
import type { Upper } from "./unsaved.ts";

/** Programs load fastest from a plain bind, and servers keep no sockets here. */
const SYSTEM = /^\/(usr|etc|sys|boot|nix|gnu|snap|s?bin|lib\w*)$/;

/** An overlay remembers what it has looked up until it is remounted. */
const REMOUNT = "mount -n -i -c -a -o remount -t overlay -O userxattr";

type Kind = "overlay" | "split" | "plain" | "link" | "empty";

interface Placeholder {
  path: string;
  kind: Kind;
  /** Changes when the machine's entry is replaced. */
  identity: string;
  /** The overlay's layer that takes writes. */
  upper?: string;
  /** Its file system refused an overlay. */
  isRefused?: boolean;
}

export interface MirrorOptions {
  namespace: MountNamespace;
  /** Empty and private. */
  folder: string;
  /** The folders that are copied on write. None is inside another. */
  copyOnWrite: string[];
}

export class Mirror {
  readonly #options: MirrorOptions;
  /** The folder that stands in for the root, and for each copy-on-write folder. */
  readonly #trees: Map<string, string>;
  /** By their own path. */
  readonly #placeholders = new Map<string, Placeholder>();
  #overlays = 0;

  constructor(options: MirrorOptions) {
    this.#options = options;
    this.#trees = new Map(
      ["/", ...options.copyOnWrite].map((path, index) => [path, join(options.folder, `tree-${index}`)]),
    );
    fs.mkdirSync(this.#inNamespace(join(options.folder, "empty")));
  }

  /** False if every overlay that takes writes was refused. */
  get works(): boolean {
    return [...this.#placeholders.values()].some(({ upper, isRefused }) => upper && !isRefused);
  }

  /** The bind mounts that make a command's root look like the machine's. */
  binds(): Bind[] {
    const plain = [...this.#placeholders.values()].filter(({ kind, isRefused }) => kind === "plain" || isRefused);
    return [
      ...[...this.#trees]
        .filter(([, tree]) => this.#placeholders.has(tree))
        .map(([at, source]): Bind => ({ at, source, kind: at === "/" ? "read" : "copy" })),
      ...plain.map(({ path }): Bind => ({ at: path, source: path, kind: "read" })),
    ];
  }

  /** Where commands' writes have gone. */
  uppers(): Upper[] {
    return [...this.#placeholders].flatMap(([target, { path, kind, upper }]): Upper[] => {
      if (upper) return [{ path, folder: this.#inNamespace(upper) }];
      if (kind !== "split" || below(this.#trees.get("/") ?? "", target)) return [];
      return [{ path, folder: this.#inNamespace(target), skips: (name) => this.#placeholders.has(join(target, name)) }];
    });
  }

  /** Catches up with the machine. Calls must not overlap. */
  async refresh(): Promise<void> {
    const { namespace, folder } = this.#options;
    const before = new Set(this.#placeholders.values());
    const [, table] = await Promise.all([before.size > 0 && namespace.run(REMOUNT, folder), this.#plan()]);
    if (table.length === 0) return;

    fs.writeFileSync(this.#inNamespace(join(folder, "fstab")), table.join(""));
    await namespace.run("mount -n -i -c -a -T fstab", folder);
    const device = (path: string) => statsOf(this.#inNamespace(path))?.dev;
    for (const [target, placeholder] of this.#placeholders) {
      if (placeholder.kind !== "overlay" || before.has(placeholder)) continue;
      placeholder.isRefused = device(target) === device(folder);
    }
  }

  /** Brings the placeholders up to date. Returns an fstab line for each new overlay. */
  async #plan(): Promise<string[]> {
    const mounts = machineMounts();
    const gone = new Set(this.#placeholders.keys());
    const table: string[] = [];

    const place = (path: string, target: string, isCopyOnWrite: boolean): void => {
      const stats = statsOf(path);
      if (!stats || !(stats.isDirectory() || stats.isFile() || stats.isSymbolicLink())) return;
      const isElsewhere = path === "/dev" || path === "/proc" || (this.#trees.get(path) ?? target) !== target;
      const kind = isElsewhere ? "empty" : kindOf(path, stats, mounts);
      const identity = kind === "link" ? fs.readlinkSync(path) : stats.isFile() ? "" : `${stats.dev}:${stats.ino}`;
      gone.delete(target);

      const known = this.#placeholders.get(target);
      // A copy-on-write folder keeps its overlay when something is mounted in it, or commands would lose what they
      // wrote.
      if (known && (known.identity !== identity || (known.kind !== kind && !isCopyOnWrite))) this.#remove(target);
      if (!this.#placeholders.has(target)) {
        // A command has made a file of that name, which takes precedence.
        if (statsOf(this.#inNamespace(target))) return;
        table.push(...this.#create(target, { path, kind, identity }, stats, isCopyOnWrite));
      }
      if (this.#placeholders.get(target)?.kind !== "split" || !statsOf(this.#inNamespace(target))?.isDirectory())
        return;
      for (const name of tryListing(path) ?? []) place(join(path, name), join(target, name), isCopyOnWrite);
    };

    for (const [path, tree] of this.#trees) place(path, tree, path !== "/");
    for (const target of [...gone].reverse()) this.#remove(target);
    return table;
  }

  #create(target: string, placeholder: Placeholder, stats: fs.Stats, isCopyOnWrite: boolean): string[] {
    const { path, kind, identity } = placeholder;
    if (kind === "link") fs.symlinkSync(identity, this.#inNamespace(target));
    else if (stats.isFile()) fs.writeFileSync(this.#inNamespace(target), "", { flag: "wx" });
    else makeLike(this.#inNamespace(target), stats);
    this.#placeholders.set(target, placeholder);
    if (kind !== "overlay") return [];

    const own = (name: string) => join(this.#options.folder, name);
    const id = ++this.#overlays;
    const [lower, upper, work] = [`lower-${id}`, `upper-${id}`, `work-${id}`];
    fs.symlinkSync(path, this.#inNamespace(own(lower)));
    if (isCopyOnWrite) {
      placeholder.upper = own(upper);
      makeLike(this.#inNamespace(own(upper)), stats);
      fs.mkdirSync(this.#inNamespace(own(work)));
    }
    // An overlay needs two layers.
    const options = isCopyOnWrite ? overlayOptions([lower], { upper, work }) : overlayOptions([lower, "empty"]);
    return [`overlay ${escaped(target)} overlay ${options}\n`];
  }

  /** Removing a mount point from outside its namespace also unmounts it. */
  #remove(target: string): void {
    const inner = [...this.#placeholders.keys()].filter((each) => each !== target && dirname(each) === target);
    for (const each of inner) this.#remove(each);
    this.#placeholders.delete(target);
    try {
      if (statsOf(this.#inNamespace(target))?.isDirectory()) fs.rmdirSync(this.#inNamespace(target));
      else fs.unlinkSync(this.#inNamespace(target));
    } catch {
      // A command has removed it, or put files in it.
    }
  }

  #inNamespace(path: string): string {
    return this.#options.namespace.root + path;
  }
}

interface MachineMounts {
  /** The folders that have a mount point somewhere below them. */
  holders: Set<string>;
  /** Where the machine mounts on demand, which only works through a plain bind. */
  automatic: Set<string>;
}

function kindOf(path: string, stats: fs.Stats, { holders, automatic }: MachineMounts): Kind {
  if (stats.isSymbolicLink()) return "link";
  if (stats.isFile() || SYSTEM.test(path) || automatic.has(path)) return "plain";
  if (!holders.has(path)) return "overlay";
  return tryListing(path) ? "split" : "plain";
}

function machineMounts(): MachineMounts {
  const lines = fs.readFileSync("/proc/self/mounts", "latin1").trimEnd().split("\n");
  const mounts = lines.map((line) => line.split(" ")).map(([, at = "", type]) => ({ at: unescaped(at), type }));
  return {
    holders: new Set(["/", ...mounts.flatMap(({ at }) => ancestors(at))]),
    automatic: new Set(mounts.filter(({ type }) => type === "autofs").map(({ at }) => at)),
  };
}

/** Undefined if the user may not list it. */
function tryListing(folder: string): string[] | undefined {
  try {
    return fs.readdirSync(folder);
  } catch {
    return undefined;
  }
}

/** Programs check that `/tmp` is sticky and their runtime folder private. */
function makeLike(folder: string, { mode }: fs.Stats): void {
  fs.mkdirSync(folder);
  fs.chmodSync(folder, mode | 0o700);
}

/** Mount tables write awkward bytes in octal. */
function escaped(path: string): string {
  return raw(path).replace(/[^\w/.-]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);
}

function unescaped(field: string): string {
  return readable(field.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8))));
}
