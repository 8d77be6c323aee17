import type { Places } from "../config/places.ts";
import { howToResume } from "../display/session.ts";
import { Refusal } from "../index.ts";
import { findSession, rootSpecOf } from "../session/stored.ts";

/** Call it before opening the session, which would fail to find a model that only the root's program knows. */
export function checkOwnRoot(name: string, places: Places): void {
  const folder = findSession(name, places);
  const root = rootSpecOf(folder);
  if (root?.outside) throw new Refusal(`This session's root is another program. ${howToResume(folder.id, root)}`);
}
