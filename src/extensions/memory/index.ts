/** Notes that outlast a session: they go into prompts, and an idle session dreams to bring them up to date. */
import type { Project } from "../../core/events.ts";
import type { KernelExtension } from "../../tree/extensions.ts";
import type { Uses } from "../../tree/kernel.ts";
import { Dreamer } from "./dreamer.ts";
import { notesOf } from "./pages.ts";
import { recaps } from "./recall.ts";
import { HOW_TO_NOTE } from "./remarks.ts";
import { MemoryStore } from "./store.ts";

export function memory(deps: Uses<"tree" | "setup">): KernelExtension & Pick<Dreamer, "dream"> {
  const { home, project, discover, settings } = deps.setup;
  const notes = discover && readNotes(home, project);
  const dreamer = new Dreamer(deps);
  return {
    name: "memory",
    instructions: ({ isRoot, tools }) =>
      [(isRoot || tools.includes("bash")) && notes, settings.dream && HOW_TO_NOTE].filter(Boolean).join("\n\n"),
    recap: recaps(deps.tree.journal),
    dream: (options) => dreamer.dream(options),
  };
}

/** The notes for a prompt. Damaged files are skipped, so that they never stop a session. `covey dream` names them. */
export function readNotes(home: string, { root }: Project): string {
  return notesOf(new MemoryStore(home, root).pages({ lenient: true }));
}
