/** Where each edit has to be, by what the journal has reported. It shares no code with the runtime. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { EDITS, isText } from "./edits.ts";

/** `held` has each agent's unmerged edits, and the checkout's under `/root`. An `unsure` edit may be anywhere, once. */
export function accountOf(events, plan, world) {
  const held = new Map();
  const specs = new Map();
  const lastMerges = new Map();
  const running = new Map();
  const landed = new Set();
  const discarded = new Set(world.notes.flatMap((note) => note.discarded ?? []));
  const unsure = new Set(plan.edits.filter(({ marker }) => discarded.has(marker)));
  const sureOf = (agent) => [...held.get(agent).difference(unsure)];

  function move(edits, from, to) {
    held.set(from, held.get(from).difference(edits));
    held.set(to, held.get(to).union(edits));
  }

  function checkMerge({ child, files, check }) {
    const name = /seen-\w+/.exec(specs.get(child).check)?.[0];
    const file = name && !check && join(world.log, name);
    const seen = file && existsSync(file) ? readFileSync(file, "utf8").split("\n") : [];
    for (const [marker] of files.join().matchAll(/M_\w+/g)) {
      const isOwn = [...held.get(child), ...unsure, ...(running.get(child) ?? [])].some(
        (edit) => edit.marker === marker,
      );
      assert(isOwn, `The merge of ${child} changes the file of ${marker}, which isn't its work.`);
    }
    for (const edit of sureOf(child)) {
      const { kind, marker } = edit;
      assert(files.includes(EDITS[kind].path(marker)), `The merge of ${child} doesn't list the ${kind} ${marker}.`);
      assert(!file || !isText(edit) || seen.includes(marker), `${marker} was merged, and no check that passed saw it.`);
    }
  }

  const handlers = {
    spawned({ agent, spec }) {
      held.set(agent, new Set());
      specs.set(agent, spec);
    },
    replied({ agent, body }) {
      const command = body.content.find(({ input }) => input?.command)?.input.command ?? "";
      const words = new Set(command.match(/\w+/g));
      settleCut(agent);
      running.set(
        agent,
        plan.edits.filter(({ marker }) => words.has(marker)),
      );
    },
    tool_finished({ agent, failed }) {
      if (failed) return settleCut(agent);
      for (const edit of running.get(agent) ?? []) held.get(agent).add(edit);
      running.delete(agent);
    },
    merge_step({ agent, step }) {
      if (step === "queued") landed.delete(agent);
    },
    merged(event) {
      const { agent, child, undone, files } = event;
      if (undone) return move(lastMerges.get(child) ?? new Set(), agent, child);
      checkMerge(event);
      if (files.length > 0) lastMerges.set(child, held.get(child));
      if (specs.get(child).merge && !event.byHost) landed.add(child);
      move(held.get(child), child, agent);
    },
    mail({ to }) {
      landed.delete(to);
    },
    agent_result({ agent, merged, seq }) {
      const left = sureOf(agent).map(({ marker }) => marker);
      assert(!merged || left.length === 0, `The result ${seq} of ${agent} says merged, and no merge had ${left}.`);
      assert(merged || !landed.has(agent), `The result ${seq} of ${agent} denies its merge.`);
      landed.delete(agent);
    },
  };

  /** A command that was cut off may have made any of its edits. */
  function settleCut(agent) {
    for (const edit of running.get(agent) ?? []) unsure.add(edit);
    running.delete(agent);
  }

  for (const event of events) handlers[event.type]?.(event);
  for (const agent of held.keys()) settleCut(agent);
  return { held, unsure, discarded, specs };
}
