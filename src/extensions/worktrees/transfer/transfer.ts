/** Takes a checkout's files from one tree to another. It reads and writes only the files that differ. */
import * as fs from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../../core/errors.ts";
import { blockerOf, entryAt, entryIn, named, onDisk, temporaryFolder } from "../../../workspace/git/paths.ts";
import { type Blob, type Change, isSubmodule, pathsOf } from "../../../workspace/git/trees.ts";
import type { Checkout } from "../checkout.ts";
import { stampOf } from "../folder/listing.ts";
import { AtomicWrite } from "./atomic-write.ts";
import { blobsIn, EXECUTABLE } from "./blobs.ts";
import { checkOutFiles } from "./check-out.ts";

export interface Transfer extends Disposable {
  /** The files that match neither tree, or that something is in the way of. Each call looks at the disk again. */
  clashes(): string[];
  /** Some of the files were in their new state already. */
  hasBegun: boolean;
  /** Some are outside a sparse checkout, so their state is unknown. */
  isSparse: boolean;
  /**
   * Synchronously changes all files and makes the empty `folders`. If any files clash, it changes nothing and returns
   * them, or with `skipClashes` changes only the others.
   */
  apply(options?: { skipClashes?: boolean; folders?: string[] }): string[];
}

export interface TransferOptions {
  /** Unique among transfers into the checkout, and the same when one is run again after a crash. */
  name: string;
  /** Where a file has the wanted content, it is copied from here, since git may not give back the same bytes. */
  supplier?: Checkout;
  /** Files to copy from the supplier although git sees no change in them. */
  unseen?: string[];
}

/**
 * Stages a transfer. Files that are already in their new state are skipped, so running it again finishes one that a
 * crash cut short.
 */
export async function prepareTransfer(target: Checkout, all: Change[], options: TransferOptions): Promise<Transfer> {
  const { name, supplier, unseen = [] } = options;
  const changes = all.filter((change) => !isSubmodule(change));
  await Promise.all([target.copyUp?.([...pathsOf(changes), ...unseen]), supplier?.copyUp?.(pathsOf(changes))]);
  const { top } = target;
  const versions = (pick: (change: Change) => (Blob | undefined)[]) =>
    new Map(changes.map((change) => [change.path, pick(change).filter((blob) => blob !== undefined)]));
  const stampsIn = (folder: string, paths: string[]) =>
    new Map(paths.map((path) => [path, stampOf(entryIn(folder, path))]));
  const stamps = stampsIn(top, [...pathsOf(changes), ...unseen]);
  const offers = stampsIn(supplier?.top ?? top, supplier ? pathsOf(changes) : []);
  const [present, offered] = await Promise.all([
    blobsIn(
      target,
      versions(({ before, after }) => [before, after]),
    ),
    supplier
      ? blobsIn(
          supplier,
          versions(({ after }) => [after]),
        )
      : new Map<string, Blob>(),
  ]);
  const leftOut = await leftOutOf(
    target,
    changes.filter(({ path, before }) => before && !present.has(path)),
  );
  // What is outside the sparse checkouts of both stays off the disk, and needs no download.
  const isOnNeither = ({ path, after }: Change) => after && !present.has(path) && !offered.has(path);
  const absent = supplier ? await leftOutOf(supplier, changes.filter(isOnNeither)) : new Set();

  const pending = changes.filter(({ path, before, after }) => {
    const now = present.get(path);
    return !absent.has(path) && (now?.id !== after?.id || (before?.mode !== after?.mode && now?.mode !== after?.mode));
  });
  const isEdited = ({ path, before, after }: Change) =>
    !leftOut.has(path) && ![before?.id, after?.id].includes(present.get(path)?.id);
  const edited = new Set(pathsOf(pending.filter(isEdited)));
  const deleted = new Set(pathsOf(pending.filter(({ path, after }) => !after && !edited.has(path))));
  const writes = pending.filter(({ path, after }) => after && !edited.has(path));

  const atomicWrite = new AtomicWrite(top, name);
  try {
    using rendered = temporaryFolder();
    const isSupplied = ({ path, after }: Change) =>
      offered.get(path)?.id === after?.id && offered.get(path)?.mode.slice(0, 2) === after?.mode.slice(0, 2);
    const others = writes.flatMap((change) =>
      change.after && !isSupplied(change) ? [[change.path, change.after] as const] : [],
    );
    await checkOutFiles(target.git, new Map(others), rendered.folder);
    for (const change of writes) {
      const { path, before, after } = change;
      const from = supplier && isSupplied(change) ? supplier.top : join(rendered.folder, "files");
      const isExecutable = before && before.mode !== after?.mode ? after?.mode === EXECUTABLE : undefined;
      await atomicWrite.stage({ path, from: onDisk(from, path), isExecutable });
      // The supplier's file changed while it was being copied.
      if (from === supplier?.top && stampOf(entryIn(from, path)) !== offers.get(path)) edited.add(path);
    }
    for (const path of unseen) {
      const from = onDisk(supplier?.top ?? top, path);
      await atomicWrite.stage({ path, from, isExecutable: Boolean(fs.lstatSync(from).mode & 0o100) });
    }
  } catch (error) {
    atomicWrite[Symbol.dispose]();
    throw error;
  }

  const clashes = () =>
    [...pathsOf(pending), ...unseen].filter(
      (path) =>
        edited.has(path) || stampOf(entryIn(top, path)) !== stamps.get(path) || isObstructed(top, path, deleted),
    );
  return {
    clashes,
    isSparse: leftOut.size > 0,
    hasBegun: pending.length + absent.size < changes.length,
    apply({ skipClashes, folders = [] } = {}) {
      target.markWritten?.(pathsOf(changes.filter(({ path, after }) => after && !absent.has(path))));
      const found = clashes();
      if (found.length > 0 && !skipClashes) return found;
      const written = atomicWrite.run([...deleted], new Set(found), folders);
      if (written.length > 0 && skipClashes)
        throw new Refusal(`Something else is writing to ${named(written)}. Stop it, and try again.`);
      return written;
    },
    [Symbol.dispose]: () => atomicWrite[Symbol.dispose](),
  };
}

async function leftOutOf(checkout: Checkout, changes: Change[]): Promise<Set<string>> {
  return new Set(changes.length > 0 ? await checkout.leavesOut(pathsOf(changes)) : []);
}

function isObstructed(top: string, path: string, deleted: Set<string>): boolean {
  const blocker = blockerOf(top, path);
  if (blocker) return !deleted.has(blocker);
  const remains = (entry: string): boolean =>
    entryAt(onDisk(top, entry))?.isDirectory()
      ? fs.readdirSync(onDisk(top, entry), "latin1").some((name) => remains(`${entry}/${name}`))
      : !deleted.has(entry);
  return entryAt(onDisk(top, path))?.isDirectory() === true && remains(path);
}
