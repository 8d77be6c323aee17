import { cpSync } from "node:fs";
import { join } from "node:path";
import { scratch, start, writeFiles } from "../kit.ts";

export const echo = ({ task }) => `did ${task}`;

/** A session with a workflow file, whose commands need neither a sandbox nor approval. */
export async function flow(definition, script = echo, { places = scratch(), ...options } = {}) {
  const write = (each) =>
    writeFiles(places.cwd, { "flow.yaml": typeof each === "string" ? each : JSON.stringify(each) });
  if (definition) write(definition);
  const started = await start(script, { places, permissions: "full", ...options });
  return { ...started, write, run: (more) => started.session.runWorkflow("flow.yaml", more) };
}

/** The places of a session as a crash at this moment would leave them. */
export function crashed(places) {
  const home = join(scratch().cwd, "data");
  cpSync(places.home, home, { recursive: true });
  return { ...places, home };
}

export const statuses = ({ nodes }) =>
  Object.fromEntries(Object.entries(nodes).map(([name, { status }]) => [name, status]));

export const asked = (model) => model.requests.map(({ agent }) => agent.slice("/root/".length));

export const BROKEN = { error: { status: 400, message: "broken" } };
