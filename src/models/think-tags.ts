/** Servers with no parser for a model's reasoning leave it in the text, as `<think>…</think>` before the answer. */
import type { ReplyOptions, ReplyPart } from "../core/model.ts";

const [OPEN, CLOSE] = ["<think>", "</think>"];

/** Makes such reasoning a part of its own. With no closing tag, the model never got to its answer. */
export function splitThinking(text: string): { thought: ReplyPart; rest: string } | undefined {
  const start = text.trimStart();
  if (!start.startsWith(OPEN)) return undefined;
  const [inside = "", ...after] = start.slice(OPEN.length).split(CLOSE);
  const thought = { type: "reasoning", text: inside, providerOptions: { covey: { tagged: true } } } as const;
  return { thought, rest: after.join(CLOSE) };
}

/** Such reasoning goes back as it came, since these servers may reject a field for it. */
export function asWritten(part: ReplyPart): ReplyPart {
  const isTagged = part.type === "reasoning" && part.providerOptions?.covey?.tagged;
  return isTagged ? { type: "text", text: OPEN + part.text + CLOSE } : part;
}

/** The same split for the deltas of one reply. It holds back whatever may be the start of a tag. */
export function splittingDeltas(onDelta: ReplyOptions["onDelta"]): ReplyOptions["onDelta"] {
  let place: "start" | "thought" | "answer" = "start";
  let held = "";
  return (kind, delta) => {
    if (kind !== "text" || place === "answer") return onDelta(kind, delta);
    held += delta;
    if (place === "start") {
      const start = held.trimStart();
      if (OPEN.startsWith(start)) return;
      if (!start.startsWith(OPEN)) {
        place = "answer";
        return onDelta("text", held);
      }
      [place, held] = ["thought", start.slice(OPEN.length)];
    }
    const end = held.indexOf(CLOSE);
    const last = held.lastIndexOf("<");
    const sure = end >= 0 ? end : last >= 0 && CLOSE.startsWith(held.slice(last)) ? last : held.length;
    if (sure > 0) onDelta("reasoning", held.slice(0, sure));
    held = held.slice(sure);
    if (end < 0) return;
    place = "answer";
    if (held !== CLOSE) onDelta("text", held.slice(CLOSE.length));
  };
}
