import { useMemo, useState } from "react";
import { type WorkflowState, workflowsOf } from "../../../client/state.ts";
import { inert } from "../../../display/text.ts";
import { layOut, overallStatusOf, type Plan, type Unit, unitsOf } from "../data/graph.ts";
import { go } from "../data/route.ts";
import { useEvents, useSession } from "../data/session.ts";
import { AgentLink, Empty } from "../parts/frame.tsx";
import { usePage } from "../parts/rows.tsx";
import { Glyph, Pill } from "../parts/status.tsx";
import { GraphView } from "./graph.tsx";

/** A larger workflow shows only this many of its nodes. */
const MOST_DRAWN = 3000;

export function Workflows() {
  const workflows = workflowsOf(useSession().moment.state);
  const [chosen, setChosen] = useState("");
  const workflow = workflows.get(chosen) ?? [...workflows.values()].at(-1);
  if (!workflow) return <Empty>No workflow has run in this session.</Empty>;
  return (
    <section className="workflow" aria-label="Workflow">
      {workflows.size > 1 && (
        <select aria-label="Which workflow" value={workflow.id} onChange={({ target }) => setChosen(target.value)}>
          {[...workflows.values()].map(({ id, name }) => (
            <option key={id} value={id}>
              {name} ({id})
            </option>
          ))}
        </select>
      )}
      <WorkflowView key={workflow.id} workflow={workflow} />
    </section>
  );
}

function WorkflowView({ workflow }: { workflow: WorkflowState }) {
  const { moment } = useSession();
  const [selected, setSelected] = useState<string>();
  const seq = moment.plans.get(workflow.id);
  const planned = useEvents<"workflow_planned">(seq ? [seq] : []).get(seq ?? 0)?.body;
  const { chosen } = workflow;
  // biome-ignore lint/correctness/useExhaustiveDependencies: `chosen` grows in place, and a replay makes it anew.
  const plan = useMemo((): Plan => {
    const added = chosen.values().flatMap(({ node, needs }) => (needs ? [{ name: node, after: needs }] : []));
    return planned ? [...new Map([...planned, ...added].map((node) => [node.name, node])).values()] : [];
  }, [planned, chosen.size]);
  const drawn = useMemo(() => plan.slice(0, MOST_DRAWN), [plan]);
  const layout = useMemo(() => layOut(drawn), [drawn]);
  if (plan.length === 0) return null;
  const units = unitsOf(moment, workflow);
  const counts = Map.groupBy(plan, ({ name }) => overallStatusOf(name, units.get(name)));
  const select = (name: string) => {
    setSelected(name);
    const agent = units.get(name)?.find((unit) => unit.agent)?.agent;
    if (agent) go({ agent: agent.path });
  };
  return (
    <>
      <GraphView plan={drawn} layout={layout} units={units} selected={selected} onSelect={select}>
        <strong>{workflow.name}</strong>
        {[...counts].map(([status, { length }]) => (
          <Pill key={status} of={status}>{`${length} ${status}`}</Pill>
        ))}
        {layout.hidesEdges && <small>Too large to draw its edges.</small>}
        {plan.length > MOST_DRAWN && <small>These are the first {MOST_DRAWN} nodes.</small>}
      </GraphView>
      {selected && <NodeDetails key={selected} name={selected} units={units.get(selected) ?? []} />}
    </>
  );
}

/** What no transcript shows: a command's output, why a node was skipped, and the elements of a `for_each`. */
function NodeDetails({ name, units }: { name: string; units: Unit[] }) {
  const [page, buttons] = usePage(units.toReversed());
  const events = useEvents<"node_ended">(page.flatMap(({ ended }) => ended ?? []));
  return (
    <div className="details">
      {units.length === 0 && <small>{name} has not started.</small>}
      {page.map(({ name, status, agent, ended = 0 }) => {
        const { output, text = typeof output === "string" ? output : JSON.stringify(output, undefined, 2) } =
          events.get(ended)?.body ?? {};
        return (
          <div key={name} className="unit">
            <Glyph of={status} /> <strong>{name}</strong> <small>{status}</small>{" "}
            {agent && <AgentLink path={agent.path} />}
            {text && <pre>{inert(text)}</pre>}
          </div>
        );
      })}
      {buttons}
    </div>
  );
}
