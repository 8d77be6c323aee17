/** Typed requests between a teammate and its lead. Only a response event answers one, never plain text. */

import { Refusal } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { type Address, HOST, isWithin } from "../../core/paths.ts";
import type { Agent } from "../../core/state.ts";
import { checkChatter, checkText, followUp, send, wake } from "../../tree/mail.ts";
import type { Tree } from "../../tree/tree.ts";
import { isPlanning, type RequestKind, type TeamRequest, teamOf } from "./state.ts";

export function requestShutdown(tree: Tree, from: Address, teammate: Agent, reason: string): string {
  const isLead = from === HOST || (teammate.path !== from && isWithin(teammate.path, from));
  if (!teammate.spec.teammate || !isLead) throw new Refusal(`${teammate.path} is not a teammate that you lead.`);
  const id = newId("r", tree.deps.random);
  followUp(tree, from, teammate, reason, { labels: { kind: "shutdown_request", request_id: id } });
  tree.record(from, { type: "team_request", id, kind: "shutdown", to: teammate.path, body: reason });
  return id;
}

/** A plan goes to whoever started the teammate, and replaces an earlier one that has no answer yet. */
export function requestPlanApproval(tree: Tree, teammate: Agent, plan: string): string {
  const { path, spec } = teammate;
  checkText(plan);
  if (!isPlanning(teammate)) throw new Refusal("You need no approval for a plan. Go ahead.");
  for (const { id, kind, from } of teamOf(tree.state).requests.values()) {
    if (kind === "plan" && from === path) tree.record(path, { type: "team_response", id, approve: false });
  }
  const id = newId("r", tree.deps.random);
  tree.record(path, { type: "team_request", id, kind: "plan", to: spec.owner, body: plan });
  const lead = tree.state.agents.get(spec.owner);
  if (lead) send(tree, path, lead, plan, { labels: { kind: "plan_request", request_id: id } });
  wake(tree, spec.owner);
  return id;
}

export interface Response {
  id: string;
  kind: RequestKind;
  approve: boolean;
  /** The reason or the feedback, which a no must have. */
  text?: string;
}

/** Records the answer and mails it. After a yes to a shutdown, the caller must stop the teammate. */
export function respond(tree: Tree, by: Address, { id, kind, approve, text }: Response): TeamRequest {
  const request = teamOf(tree.state).requests.get(id);
  if (request?.kind !== kind)
    throw new Refusal(`There is no open ${kind} request ${JSON.stringify(id)}. Each is answered once.`);
  if (request.to !== by) throw new Refusal(`Only ${request.to} can answer request ${id}.`);
  if (!approve && !text?.trim()) throw new Refusal("A rejection needs a reason as its message.");
  const asker = tree.state.agents.get(request.from);
  if (asker && kind === "plan") checkChatter(tree, by, asker);
  tree.record(by, { type: "team_response", id, approve, body: text });
  const labels = { kind: `${kind}_response`, request_id: id, approve };
  if (asker) (kind === "plan" ? followUp : send)(tree, by, asker, text?.trim() || "Approved.", { labels });
  return request;
}
