/** What the pages and views share. */
import { type ReactNode, useState } from "react";
import { ROOT, workflowsOf } from "../../../client/state.ts";
import { inert } from "../../../display/text.ts";
import { go } from "../data/route.ts";
import { useSession } from "../data/session.ts";

export function Header({ children }: { children?: ReactNode }) {
  return (
    <header className="top">
      <a className="brand" href="#sessions" title="All sessions">
        <img src="icon.svg" alt="" />
        Covey
      </a>
      {children}
      <ThemeButton />
    </header>
  );
}

function ThemeButton() {
  const { style } = document.documentElement;
  const [isDark, setDark] = useState(() =>
    style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches,
  );
  const toggle = () => {
    style.colorScheme = isDark ? "light" : "dark";
    setDark(!isDark);
  };
  return (
    <button type="button" className="theme" aria-label={isDark ? "Light theme" : "Dark theme"} onClick={toggle}>
      ◐
    </button>
  );
}

export function Problem({ text }: { text?: string }) {
  return text ? (
    <p className="problem" role="alert">
      {inert(text)}
    </p>
  ) : null;
}

export function Empty({ children }: { children: ReactNode }) {
  return <p className="empty">{children}</p>;
}

/** A path without the `/root/` that all share. */
export function shortName(path: string): string {
  return path === ROOT ? "root" : path.replace(`${ROOT}/`, "");
}

/** Opens its transcript, if the address is an agent's. */
export function AgentLink({ path, children = shortName(path) }: { path: string; children?: ReactNode }) {
  const { state } = useSession().moment;
  if (!state.agents.has(path)) return <span className="address">{workflowsOf(state).get(path)?.name ?? path}</span>;
  return (
    <button type="button" className="link" title={path} onClick={() => go({ agent: path })}>
      {children}
    </button>
  );
}
