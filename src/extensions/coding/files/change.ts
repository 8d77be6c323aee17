// Everything here is synchronous, so that no other agent can act between the check of a file and its replacement.

import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { BOM } from "../../../core/encoding.ts";
import { Refusal } from "../../../core/errors.ts";
import { REDACTED } from "../../../core/text.ts";
import { type ToolContext, UNREAD } from "../../../core/tool.ts";
import type { Location } from "../../../workspace/files/locate.ts";
import { explain, type OpenFile, openFile, versionOf } from "../../../workspace/files/open.ts";
import { editNotebook, hasOutputs, isNotebookName, parseNotebook } from "./notebook.ts";
import { refuseLineNumbers } from "./numbers.ts";
import { type Replacement, replace } from "./replace.ts";
import { encodeLike, loadText, withLineEndsOf } from "./text.ts";

type FileVersions = Pick<ToolContext, "seen" | "saw">;

/** A file that is replaced keeps its encoding and its line ends. `size` is that of the saved file. */
export function writeFile(location: Location, text: string, versions: FileVersions): { isNew: boolean; size: number } {
  const { shown } = location;
  using file = fs.existsSync(location.onDisk) ? openFile(location) : undefined;
  if (file && !checkVersion(location, file, versions) && file.stats.size > 0) {
    throw new Refusal(`${shown} exists, and you haven't read it. Read it first, or change it with edit.`);
  }
  const old = file && loadText(file, location);
  refuseLineNumbers("content", text, old?.content);
  if (old) refuseLossyWrite(shown, old.content, text);
  if (isNotebookName(shown) && !parseNotebook(Buffer.from(text))) {
    throw new Refusal(`${shown} is a notebook, so content must be its JSON. To change its cells, use edit.`);
  }
  const unmarked = old?.hasBom && text.startsWith(BOM) ? text.slice(BOM.length) : text;
  const bytes = old
    ? encodeLike(old, Buffer.from(withLineEndsOf(old.content.toString(), unmarked)))
    : Buffer.from(text);
  versions.saw({ path: shown, version: save(location, bytes, file?.stats), changed: true });
  return { isNew: !file, size: bytes.length };
}

/** Refuses to replace a file that holds something `read` doesn't show, since the write would lose it. */
function refuseLossyWrite(shown: string, old: Buffer, text: string): void {
  if (text.includes(REDACTED) && !old.includes(REDACTED)) {
    throw new Refusal(`${REDACTED} may stand for a key in ${shown}, which would be lost. Use edit instead.`);
  }
  if (!isUtf8(old)) {
    throw new Refusal(
      `${shown} isn't UTF-8, so write would lose its other bytes. Use edit, or convert it with iconv first.`,
    );
  }
  const notebook = isNotebookName(shown) && parseNotebook(old);
  if (notebook && hasOutputs(notebook)) {
    throw new Refusal(`${shown} is a notebook with outputs or images, which write would lose. Use edit instead.`);
  }
}

/** Returns the lines where the text was replaced. */
export function editFile(location: Location, replacement: Replacement, versions: FileVersions): number[] {
  using file = openFile(location);
  const wasRead = checkVersion(location, file, versions);
  const old = loadText(file, location);
  refuseLineNumbers("old_text", replacement.oldText, old.content);
  refuseLineNumbers("new_text", replacement.newText, old.content);
  const notebook = isNotebookName(location.shown) && isUtf8(old.content) && parseNotebook(old.content);
  const { content, lines } = notebook
    ? editNotebook(old.content, notebook, replacement)
    : replace(old.content, replacement);
  const version = save(location, encodeLike(old, content), file.stats);
  versions.saw({ path: location.shown, version: wasRead ? version : UNREAD + version, changed: true });
  return lines;
}

/** Returns whether the agent has read the file. Refuses if the file has changed since. */
function checkVersion({ shown }: Location, file: OpenFile, versions: FileVersions): boolean {
  const seen = versions.seen(shown);
  if (seen === undefined || seen.startsWith(UNREAD)) return false;
  if (seen === file.version) return true;
  throw new Refusal(`${shown} has changed since you read it, so nothing was written. Read it again first.`);
}

/** Replaces the file atomically, and returns its new version. */
function save(location: Location, content: Buffer, old?: fs.Stats): string {
  const folder = dirname(location.onDisk);
  const temporary = join(folder, `.covey-${randomUUID()}.tmp`);
  try {
    // A rename would replace a read-only file too.
    if (old) fs.accessSync(location.onDisk, fs.constants.W_OK);
    else fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(temporary, content, { flag: "wx", mode: old ? 0o600 : 0o666 });
    if (old && process.getuid?.() === 0) fs.chownSync(temporary, old.uid, old.gid);
    if (old) fs.chmodSync(temporary, old.mode);
    const version = versionOf(content, fs.statSync(temporary));
    fs.renameSync(temporary, location.onDisk);
    return version;
  } catch (error) {
    if (fs.existsSync(temporary)) fs.rmSync(temporary);
    throw explain(location, error);
  }
}
