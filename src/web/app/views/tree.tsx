import { type KeyboardEvent, useState } from "react";
import { type Agent, depthOf, ROOT, remarkOf } from "../../../client/state.ts";
import { doingOf, nameOf, placeOf, traitsOf } from "../../../display/agents.ts";
import { shortCount, tokensOf } from "../../../display/figures.ts";
import { agentDisplayStatus } from "../../../display/status.ts";
import { counted, inert } from "../../../display/text.ts";
import { go } from "../data/route.ts";
import { useSession } from "../data/session.ts";
import { Rows } from "../parts/rows.tsx";
import { Glyph } from "../parts/status.tsx";

export function AgentTree({ selected }: { selected?: Agent }) {
  const { state } = useSession().moment;
  const [filter, setFilter] = useState("");
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const toggle = (path: string) => setFolded(folded.symmetricDifference(new Set([path])));
  const below = (agent: Agent): Agent[] => [agent, ...(folded.has(agent.path) ? [] : agent.children.flatMap(below))];
  const wanted = filter.trim().toLowerCase();
  const fits = (agent: Agent) =>
    `${agent.path} ${traitsOf(agent.spec).join(" ")} ${agentDisplayStatus(agent, state)}`
      .toLowerCase()
      .includes(wanted);
  const root = state.agents.get(ROOT);
  const agents = wanted ? state.agents.values().filter(fits).toArray() : root ? below(root) : [];
  const at = selected ? agents.indexOf(selected) : -1;

  const onKeyDown = (event: KeyboardEvent) => {
    const targets: Record<string, Agent | undefined> = {
      ArrowDown: agents[at + 1],
      ArrowUp: agents[at - 1],
      Home: agents[0],
      End: agents.at(-1),
      ArrowLeft: selected?.parent,
      ArrowRight: selected?.children[0],
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    const target = targets[event.key];
    if (selected?.children.length && event.key === (folded.has(selected.path) ? "ArrowRight" : "ArrowLeft"))
      toggle(selected.path);
    else if (target) go({ agent: target.path });
  };

  return (
    <aside className="tree">
      <input
        type="search"
        aria-label="Filter agents"
        placeholder="Filter by name, role or status"
        value={filter}
        onChange={({ target }) => setFilter(target.value)}
      />
      <div role="tree" aria-label="Agents" tabIndex={0} aria-activedescendant={selected?.spec.id} onKeyDown={onKeyDown}>
        <Rows items={agents} height={44} reveal={at}>
          {(agent) => {
            const { path, spec, children, own, pending, lastStop } = agent;
            const isOpen = children.length > 0 ? !folded.has(path) : undefined;
            const work = [
              remarkOf(agent),
              spec.role !== "default" && spec.role,
              counted(own.usage.requests, "request"),
            ];
            const doing = pending || lastStop !== "done" ? doingOf(agent, state) : work.filter(Boolean).join(" · ");
            return (
              // biome-ignore lint/a11y/useKeyWithClickEvents: The tree handles the keys.
              <div
                key={path}
                id={spec.id}
                role="treeitem"
                tabIndex={-1}
                title={path}
                aria-level={depthOf(path) + 1}
                aria-expanded={isOpen}
                aria-selected={agent === selected}
                style={{ paddingLeft: 8 + (wanted ? 0 : depthOf(path) * 14) }}
                onClick={() => go({ agent: path })}
                onDoubleClick={() => toggle(path)}
              >
                <Glyph of={agentDisplayStatus(agent, state)} />
                <span className="what">
                  <strong>
                    {agent.parent ? nameOf(agent) : "root"}
                    {isOpen === false && ` +${children.length}`}
                  </strong>
                  <small>{inert([placeOf(spec), doing].filter(Boolean).join(" · "))}</small>
                </span>
                <small>{own.usage.requests > 0 && shortCount(tokensOf(own.usage))}</small>
              </div>
            );
          }}
        </Rows>
      </div>
    </aside>
  );
}
