/** Starts a dream when a session has been idle for a moment, or when the host asks. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Setup } from "../../config/setup.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { Job } from "../../core/task.ts";
import { sessionFoldersIn } from "../../journal/folder.ts";
import { projectFolders } from "../../roles/files.ts";
import type { Uses } from "../../tree/kernel.ts";
import type { DreamDeps, DreamOptions, DreamResult } from "./dream.ts";
import { reasonNotToDream } from "./gates.ts";
import { MemoryStore } from "./store.ts";

/** Long enough for a process that exits after its run to be gone. */
const IDLE_MS = 1000;

export function dreamDepsOf({ home, cwd, project: { root }, settings, clock }: Setup): DreamDeps {
  return {
    store: new MemoryStore(home, root),
    project: root,
    checkout: existsSync(join(root, ".git")) ? root : (projectFolders(cwd).at(-1) ?? cwd),
    isOn: settings.dream,
    clock,
    sessions: () => sessionFoldersIn(home),
  };
}

type Deps = Uses<"tree" | "setup">;

/** Runs each dream as a task that no model is told of. A new run stops it. */
export class Dreamer {
  readonly #deps: Deps;
  #timer?: Disposable;
  readonly #tasks = new Set<string>();

  constructor(deps: Deps) {
    this.#deps = deps;
    const { tree, setup } = deps;
    tree.signal.addEventListener("abort", () => this.#timer?.[Symbol.dispose]());
    tree.feed.on("event", (event) => {
      for (const id of this.#tasks) {
        if (tree.isQuiet) break;
        this.#tasks.delete(id);
        const task = tree.state.tasks.get(id);
        if (task?.status === "running") tree.tasks.stop(task, { silent: true });
      }
      const mayEndRun = event.type === "agent_result" || (event.type === "task_ended" && event.workflow !== undefined);
      if (!mayEndRun || !setup.settings.dream || !tree.isQuiet) return;
      this.#timer?.[Symbol.dispose]();
      // A failure shows as the task's, and one that a run prevented is tried after that run.
      this.#timer = setup.clock.after(IDLE_MS, () => this.dream().catch(() => {}));
    });
  }

  async dream({ force, dryRun }: Pick<DreamOptions, "force" | "dryRun"> = {}): Promise<DreamResult> {
    const { tree, setup } = this.#deps;
    if (!tree.isQuiet) throw new Refusal("Covey doesn't dream during a run.");
    const deps = { ...dreamDepsOf(setup), self: tree.deps.folder.id };
    const gate = force ? undefined : reasonNotToDream(deps);
    if (gate) return { dreamt: false, ...gate };

    const { promise, resolve, reject } = Promise.withResolvers<DreamResult>();
    const run: Job["run"] = async ({ signal, progress }) => {
      try {
        const { dream } = await import("./dream.ts");
        const result = await dream(deps, { force, dryRun, signal, progress });
        resolve(result);
        return {
          text: result.dreamt ? [`Read ${result.sessions} sessions.`, ...result.skipped].join("\n") : result.reason,
        };
      } catch (error) {
        reject(signal.aborted ? new Refusal("The dream was stopped. The memory is as it was.") : error);
        return { text: messageOf(error), failed: true };
      }
    };
    const job = { kind: { name: "dream", letter: "d" }, description: "Update the project's memory", run };
    this.#tasks.add(tree.tasks.launch(tree.registry.root, { ...job, service: true, silent: true }));
    return await promise;
  }
}
