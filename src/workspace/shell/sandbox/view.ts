/**
 * A view is a mount namespace with the overlays that one workspace's commands share, so that they see each other's
 * locks and sockets. Each worktree has its own: all of them see their files at one path, and would mix up their caches.
 */
import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { Resources } from "../../../core/resources.ts";
import { shellQuoted } from "../process.ts";
import { removeFolder } from "../remove.ts";
import { type Layers, prepareLayers, updateMasks } from "./layers.ts";
import { Mirror } from "./mirror.ts";
import { type MountNamespace, openMountNamespace, type UserNamespace } from "./namespace.ts";
import { trackUnsaved } from "./unsaved.ts";

export interface View extends AsyncDisposable {
  namespace: MountNamespace;
  mirror: Mirror;
  layers: Layers;
  /** Catches up with what has changed on the machine. */
  refresh(): Promise<void>;
  /** The writes that won't last and haven't been reported yet. */
  unsaved(landmarks: string[]): string[];
}

export interface ViewOptions {
  user: UserNamespace;
  /** Holds each view's own folder. */
  parent: string;
  copyOnWrite: string[];
  /** For where `parent` is on a file system that can't take an overlay's writes, as in Docker. */
  inMemory: boolean;
}

export interface LayeredFolder {
  folder: string;
  layers: Layers;
  scratch: string;
}

/** Resolves with undefined, and leaves nothing behind, if the namespace or the worktree's overlay is refused. */
export async function openView(options: ViewOptions, worktree?: LayeredFolder): Promise<View | undefined> {
  const { user, parent, copyOnWrite, inMemory } = options;
  const { layers = [] } = worktree ?? {};
  await using resources = new Resources();
  const folder = mkdtempSync(join(parent, "view-"));
  resources.defer(() => removeFolder(folder));
  const steps = [inMemory ? `mount -n -i -t tmpfs -o mode=700 tmpfs ${shellQuoted(folder)}` : ":"];
  let scratch = folder;
  if (worktree && layers.length > 0) {
    scratch = join(worktree.scratch, "overlay");
    resources.defer(() => removeFolder(scratch));
    // A crash leaves a work folder that can't be used again.
    await removeFolder(scratch);
    mkdirSync(scratch, { recursive: true });
    steps.push(prepareLayers(worktree.folder, layers, scratch));
  }
  const namespace = resources.use(await openMountNamespace(user, steps.join(" && "), scratch));
  if (!namespace) return undefined;
  updateMasks(layers, scratch);

  const mirror = new Mirror({ namespace, folder, copyOnWrite });
  const newWrites = trackUnsaved();
  let latest: Promise<unknown> = Promise.resolve();
  let waiting: Promise<void> | undefined;
  resources.defer(async () => void (await latest));
  const held = resources.move();

  return {
    namespace,
    mirror,
    layers,
    refresh() {
      // A refresh that is under way may have missed a change, so callers share the next one.
      waiting ??= latest.then(() => {
        waiting = undefined;
        if (held.disposed) return;
        updateMasks(layers, scratch);
        return mirror.refresh();
      });
      latest = waiting.catch(() => {});
      return waiting;
    },
    unsaved: (landmarks) => (held.disposed ? [] : newWrites(mirror.uppers(), [...copyOnWrite, ...landmarks])),
    [Symbol.asyncDispose]: () => held[Symbol.asyncDispose](),
  };
}
