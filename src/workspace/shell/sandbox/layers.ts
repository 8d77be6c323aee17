/**
 * Lays a worktree's folder over what it lacks. The folder takes the writes. Below it, each layer's source lies behind a
 * mask, which has a whiteout for everything that must not show through.
 */
import * as fs from "node:fs";
import { join } from "node:path";
import type { Layer } from "../../../core/authority.ts";
import { statsOf } from "../../files/entries.ts";
import { ancestors, bytesOf, onDisk, raw } from "../../git/paths.ts";
import { overlayOptions } from "./namespace.ts";

/**
 * The first layer is the worktree's own. If a source is a worktree too, its layers follow. A layer with no `paths`
 * shows everything.
 */
export type Layers = (Pick<Layer, "source"> & Partial<Pick<Layer, "paths">>)[];

/** Fills the empty folder `scratch`. Returns the shell command that mounts the overlay when it is run there. */
export function prepareLayers(folder: string, layers: Layers, scratch: string): string {
  fs.symlinkSync(folder, join(scratch, "upper"));
  fs.mkdirSync(join(scratch, "work"));
  const lowers = layers.flatMap(({ source }, index) => {
    fs.mkdirSync(join(scratch, `mask-${index}`));
    fs.symlinkSync(source, join(scratch, `source-${index}`));
    return [`mask-${index}`, `source-${index}`];
  });
  const options = overlayOptions(lowers, { upper: "upper", work: "work" });
  return `mknod whiteout c 0 0 && mount -n -i -t overlay -o ${options} overlay upper`;
}

/** Adds whiteouts for the sources' new files. Only the folders that lead to a layer's paths are read. */
export function updateMasks(layers: Layers, scratch: string): void {
  for (const [index, { paths }] of layers.entries()) {
    if (!paths) continue;
    const mask = join(scratch, `mask-${index}`);
    const sources = layers.slice(index).map(({ source }) => source);
    const shown = new Set(paths.map(raw));
    const leading = new Set([...shown].flatMap(ancestors));

    const update = (folder: string): void => {
      const listed = (top: string) => rawNamesIn(onDisk(top, folder)).map((name) => join(folder, name));
      const masked = new Set(listed(mask));
      for (const path of new Set(sources.flatMap(listed))) {
        if (shown.has(path)) continue;
        const isMasked = masked.delete(path);
        if (leading.has(path)) {
          if (!isMasked) fs.mkdirSync(onDisk(mask, path));
          update(path);
        } else if (!isMasked) fs.linkSync(bytesOf(raw(join(scratch, "whiteout"))), onDisk(mask, path));
      }
      // With nothing below it, a whiteout would be listed as a file.
      for (const path of masked) fs.rmSync(onDisk(mask, path), { recursive: true });
    };
    update(".");
  }
}

/** Raw. Empty unless it is a folder itself, since an overlay follows no link. */
function rawNamesIn(folder: Buffer): string[] {
  return statsOf(folder)?.isDirectory() ? fs.readdirSync(folder, "latin1") : [];
}
