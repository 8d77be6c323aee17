import { mkdirSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { Copy, Layer, Mount } from "../../../core/authority.ts";
import { Refusal } from "../../../core/errors.ts";
import { Resources } from "../../../core/resources.ts";
import type { Environment } from "../../../core/shell.ts";
import { statsOf } from "../../files/entries.ts";
import { below, realPath } from "../../files/paths.ts";
import type { Layers } from "./layers.ts";
import type { UserNamespace } from "./namespace.ts";
import { openView, type View, type ViewOptions } from "./view.ts";

const FOLDER_VARIABLES = ["HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"];

/** A session's views: one for its own workspace, and one for each mounted worktree. */
export interface Views extends AsyncDisposable {
  find(copy: Copy | undefined): View | undefined;
  /** Like `find`, but throws if the worktree is no longer mounted. */
  of(copy: Copy | undefined): View;
  mount(copy: Copy, layer: Layer): Promise<Mount | undefined>;
}

/** Resolves with undefined if this machine mounts no overlays for its users. */
export async function openViews(user: UserNamespace, env: Environment, parent: string): Promise<Views | undefined> {
  mkdirSync(parent);
  for (const inMemory of [false, true]) {
    const options = { user, parent, copyOnWrite: copyOnWriteFolders(env), inMemory };
    await using attempt = new Resources();
    const own = attempt.use(await openView(options));
    if (!own) return undefined;
    await own.refresh();
    if (!own.mirror.works) continue;
    attempt.move();
    return viewsBeside(own, options);
  }
  return undefined;
}

function viewsBeside(own: View, options: ViewOptions): Views {
  /** By the worktree's folder. */
  const mounted = new Map<string, View>();
  const find: Views["find"] = (copy) => (copy?.mount ? mounted.get(copy.folder) : own);
  return {
    find,
    of(copy) {
      const view = find(copy);
      if (!view) throw unmounted(copy?.folder);
      return view;
    },
    async mount({ folder }, layer) {
      if (mounted.has(folder)) throw new Error(`The worktree ${folder} is mounted already.`);
      const backing: Layers = layer.backing ? [{ source: layer.backing }] : [];
      const others = layer.paths.length > 0 ? [layer, ...(mounted.get(layer.source)?.layers ?? [])] : [];
      const layers = [...backing, ...others];
      const view = await openView(options, { folder, layers, scratch: layer.scratch });
      if (!view) return undefined;
      mounted.set(folder, view);
      const { root, enter } = view.namespace;
      return {
        ...(layers.length > 0 ? { top: root + folder, enter } : { top: folder, enter: [] }),
        async refresh() {
          if (mounted.get(folder) !== view) throw unmounted(folder);
          if (layers.length > 0) await view.refresh();
        },
        async dropBacking() {
          for (const each of backing) each.paths = layer.paths;
          await view.refresh();
        },
        async [Symbol.asyncDispose]() {
          if (mounted.get(folder) === view) mounted.delete(folder);
          await view[Symbol.asyncDispose]();
        },
      };
    },
    async [Symbol.asyncDispose]() {
      await Promise.all([own, ...mounted.values()].map((view) => view[Symbol.asyncDispose]()));
    },
  };
}

function unmounted(folder?: string): Refusal {
  return new Refusal(`The worktree ${folder} is no longer mounted.`);
}

/** The folders where tools expect to write, apart from those inside another. */
function copyOnWriteFolders(env: Environment): string[] {
  const named = ["/tmp", "/var/tmp", ...FOLDER_VARIABLES.map((name) => env[name] ?? "")].filter(isAbsolute);
  const folders = [...new Set(named.map((path) => realPath(path)))].filter(
    (path) => path !== "/" && !below("/dev", path) && statsOf(path)?.isDirectory(),
  );
  return folders.filter((path) => !folders.some((other) => other !== path && below(other, path)));
}
