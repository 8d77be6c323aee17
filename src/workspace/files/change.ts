// Everything here is synchronous, so that no other agent can act between the check of a file and its replacement.

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { Refusal } from "../../core/errors.ts";
import { REDACTED } from "../../core/text.ts";
import type { ToolContext } from "../../core/tool.ts";
import type { Location } from "./locate.ts";
import { explain, isBinary, type OpenFile, openFile, versionOf } from "./open.ts";
import { type Replacement, replace } from "./replace.ts";

type Views = Pick<ToolContext, "seen" | "saw">;

const EDIT_BYTES = 32 * 2 ** 20;
/** Marks the version of a file that the agent has edited, but never read. */
const UNREAD = "unread:";
export function writeFile(location: Location, content: string, views: Views): "created" | "replaced" {
  using file = fs.existsSync(location.onDisk) ? openFile(location) : undefined;
  if (file && !checkView(location, file, views) && file.stats.size > 0) {
    throw new Refusal(`${location.shown} exists, and you haven't read it. Read it first, or change it with edit.`);
  }
  if (file && content.includes(REDACTED) && !fs.readFileSync(file.fd).includes(REDACTED)) {
    throw new Refusal(`${REDACTED} may stand for a key in ${location.shown}, which would be lost. Use edit instead.`);
  }
  views.saw({ path: location.shown, version: save(location, Buffer.from(content), file?.stats), changed: true });
  return file ? "replaced" : "created";
}

/** Returns the lines where the text was replaced. */
export function editFile(location: Location, replacement: Replacement, views: Views): number[] {
  using file = openFile(location);
  const wasRead = checkView(location, file, views);
  if (isBinary(file)) throw new Refusal(`${location.shown} is binary or UTF-16. Change it with a shell command.`);
  if (file.stats.size > EDIT_BYTES) {
    throw new Refusal(`${location.shown} is over ${EDIT_BYTES / 2 ** 20} MB. Change it with a shell command.`);
  }
  const { content, lines } = replace(fs.readFileSync(file.fd), replacement);
  const version = save(location, content, file.stats);
  views.saw({ path: location.shown, version: wasRead ? version : UNREAD + version, changed: true });
  return lines;
}

/** Whether the agent has read the file. Refuses if that view is stale. */
function checkView({ shown }: Location, file: OpenFile, views: Views): boolean {
  const seen = views.seen(shown);
  if (seen === undefined || seen.startsWith(UNREAD)) return false;
  if (seen === file.version) return true;
  throw new Refusal(`${shown} has changed since you read it, so nothing was written. Read it again first.`);
}

/** Readers see the old content or the new, never a part. Returns the new version. */
function save(location: Location, content: Buffer, old?: fs.Stats): string {
  const folder = dirname(location.onDisk);
  const draft = join(folder, `.covey-${randomUUID()}.tmp`);
  try {
    // A rename would replace a read-only file too.
    if (old) fs.accessSync(location.onDisk, fs.constants.W_OK);
    else fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(draft, content, { flag: "wx", mode: old ? 0o600 : 0o666 });
    if (old && process.getuid?.() === 0) fs.chownSync(draft, old.uid, old.gid);
    if (old) fs.chmodSync(draft, old.mode);
    const version = versionOf(content, fs.statSync(draft));
    fs.renameSync(draft, location.onDisk);
    return version;
  } catch (error) {
    if (fs.existsSync(draft)) fs.rmSync(draft);
    throw explain(location, error);
  }
}
