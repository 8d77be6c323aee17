/** All that a client can ask of a session. An entry here works in process, over the socket and from the dashboard. */
import * as z from "zod";
import { parseSettings } from "../config/settings.ts";
import { Refusal } from "../core/errors.ts";
import type { Session } from "../session/api/session.ts";

interface SessionCommand<Params, Result> {
  params: z.ZodType<Params>;
  run(session: Session, params: Params): Result | Promise<Result>;
}

function command<Shape extends z.ZodRawShape, Result>(
  shape: Shape,
  run: (session: Session, params: z.output<z.ZodObject<Shape>>) => Result | Promise<Result>,
): SessionCommand<z.output<z.ZodObject<Shape>>, Result> {
  return { params: z.strictObject(shape), run };
}

/** An agent's path or id. */
const path = z.string();
/** Also as people type it, such as `500k`. */
const amount = z.union([z.number(), z.string()]).optional();

const COMMANDS = {
  run: command({ prompt: z.string().optional() }, (session, { prompt }) => session.run(prompt)),
  followUp: command({ path, text: z.string() }, (session, { path, text }) => session.agent(path).followUp(text)),
  interrupt: command({ path }, (session, { path }) => session.agent(path).interrupt()),
  stop: command({ path: path.optional() }, (session, { path }) =>
    path === undefined ? session.stop() : session.agent(path).stop(),
  ),
  stopTask: command({ id: z.string() }, (session, { id }) => session.tasks.stop(id)),
  decide: command(
    {
      id: z.string(),
      decision: z.strictObject({ verdict: z.enum(["once", "session", "deny"]), reason: z.string().optional() }),
    },
    (session, { id, decision }) => session.decide(id, decision),
  ),
  background: command({}, (session) => session.background()),
  compact: command({}, (session) => session.compact()),
  setModel: command({ name: z.string() }, (session, { name }) => session.setModel(name)),
  setBudget: command({ budget: amount, budgetUsd: amount }, (session, budgets) =>
    session.setBudget(parseSettings(budgets, (key) => key)),
  ),
  merge: command(
    { path, check: z.string().optional(), skipCheck: z.boolean().optional() },
    (session, { path, ...options }) => session.agent(path).merge(options),
  ),
  undoMerge: command({ path }, (session, { path }) => session.agent(path).undoMerge()),
};

/** By name, what each command takes and what it resolves with. */
export type Commands = {
  [Name in keyof typeof COMMANDS]: (typeof COMMANDS)[Name] extends SessionCommand<infer Params, infer Result>
    ? { params: Params; result: Result }
    : never;
};

/** Checks the parameters first, since they may come from another process. Resolves once the journal has the effect. */
export async function runCommand(session: Session, name: string, params: unknown = {}): Promise<unknown> {
  if (!Object.hasOwn(COMMANDS, name)) throw new Refusal(`The session knows no command ${JSON.stringify(name)}.`);
  const { params: schema, run }: SessionCommand<unknown, unknown> = COMMANDS[name as keyof Commands];
  const { data, error } = schema.safeParse(params);
  if (error) throw new Refusal(`The parameters of ${name} are wrong.\n${z.prettifyError(error)}`);
  const result = await run(session, data);
  await session.committed();
  return result;
}
