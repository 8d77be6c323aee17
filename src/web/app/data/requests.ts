/** The page's side of the server's routes. */
import { useEffect, useState } from "react";
import { messageOf } from "../../../client/state.ts";
import type { Message } from "../../routes.ts";

const RETRY_MS = 1500;

export async function request<T>(path: string, body?: object): Promise<T> {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`sessions/${path}`, options).catch(() => {
    throw new Error("The dashboard's server doesn't answer. Is `covey ui` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return await response.json();
}

/** The last answer stays until the next one comes. A new `round` asks again. */
export function useAnswer<T>(path: string | undefined, round = 0): { value?: T; problem?: string } {
  const [answer, setAnswer] = useState<{ value?: T; problem?: string }>({});
  // biome-ignore lint/correctness/useExhaustiveDependencies: `round` is there to repeat the effect.
  useEffect(() => {
    if (path === undefined) return;
    let isWanted = true;
    request<T>(path).then(
      (value) => isWanted && setAnswer({ value }),
      (error) => isWanted && setAnswer(({ value }) => ({ value, problem: messageOf(error) })),
    );
    return () => {
      isWanted = false;
    };
  }, [path, round]);
  return answer;
}

/**
 * Each connection starts after the last event heard, so none is missed or repeated. A hidden tab lets go of its
 * connection, as browsers allow only six to one server. Returns the function that stops it.
 */
export function follow(
  id: string,
  { from = 0, ...query }: { agent?: string; from?: number },
  hear: (message: Message | { type: "lost" }) => void,
) {
  let source: EventSource | undefined;
  let timer: number | undefined;
  const hangUp = () => {
    source?.close();
    clearTimeout(timer);
  };
  const retry = () => {
    hangUp();
    timer = window.setTimeout(connect, RETRY_MS);
  };
  const connect = () => {
    hangUp();
    if (document.hidden) return;
    const parameters = new URLSearchParams({ ...query, from: String(from) });
    source = new EventSource(`sessions/${encodeURIComponent(id)}/stream?${parameters}`);
    source.onmessage = ({ data }) => {
      const message: Message = JSON.parse(data);
      if ("events" in message) from = message.events.at(-1)?.seq ?? from;
      if (message.type === "refusal") retry();
      hear(message);
    };
    source.onerror = () => {
      retry();
      hear({ type: "lost" });
    };
  };
  connect();
  document.addEventListener("visibilitychange", connect);
  return () => {
    hangUp();
    document.removeEventListener("visibilitychange", connect);
  };
}
