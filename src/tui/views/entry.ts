/** One entry of a transcript. */
import { counted } from "../../cli/format.ts";
import type { StopReason } from "../../core/result.ts";
import { beginning, brief } from "../../core/text.ts";
import type { Entry } from "../../core/transcript.ts";
import { changeCounts, changeOf, changeRows } from "./change.ts";
import { markdown } from "./markdown.ts";
import { beside, clip, dim, hang, type Tone, tint, wrap } from "./text.ts";

export interface Look {
  width: number;
  /** Output, mail and reasoning are shown whole. */
  whole: boolean;
}

/** The lines that show of something long, unless it is shown whole. */
const GLIMPSE = { output: 3, mail: 4, change: 14, prompt: 20 };

/** Their output is the model's business, and its length says enough. */
const LOOKUPS = ["read", "grep", "find", "web_fetch"];

const ENDINGS: Partial<Record<StopReason, string>> = {
  interrupted: "Interrupted",
  stopped: "Stopped",
  max_steps: "It reached its limit of steps (--max-steps). Send a message to go on.",
  truncated: "The answer was cut off at the model's output limit.",
  budget_exceeded: "Its budget ran out.",
};

/** With a blank row above it, if it shows at all. */
export function entryRows(entry: Entry, look: Look): string[] {
  const rows = contentRows(entry, look);
  return rows.length > 0 ? ["", ...rows] : rows;
}

export function answerRows(text: string, width: number, most?: number): string[] {
  return beside("● ", markdown(text, width - 2, most));
}

function contentRows(entry: Entry, look: Look): string[] {
  const { width, whole } = look;
  switch (entry.kind) {
    case "prompt": {
      const draw = (lines: string[]) => wrap(tint(lines.join("\n"), "bold"), width - 2);
      return beside(tint("❯ ", "bold", "cyan"), glimpse(entry.text.split("\n"), GLIMPSE.prompt, look, draw));
    }
    case "text":
      return answerRows(entry.text, width);
    case "reasoning":
      return hang(dim("∴ "), tint(whole ? entry.text.trim() : brief(entry.text, width - 2), "dim", "italic"), width);
    case "mail":
      return mailRows(entry, look);
    case "call":
      return callRows(entry, look);
    case "failure":
      return hang(tint("! ", "yellow"), tint(`A request failed: ${entry.text}`, "yellow"), width);
    case "compaction":
      return [dim("≡ The history above is now a summary."), ...(whole ? hang("  ", dim(entry.text), width) : [])];
    case "persona":
      return [dim(`≡ From here on: ${entry.model}, in the role ${entry.role}.`)];
    case "result": {
      const { stop_reason, status, error } = entry;
      const [glyph, tone]: [string, Tone] = status === "errored" ? ["✗ ", "red"] : ["■ ", "yellow"];
      const text = error ?? ENDINGS[stop_reason] ?? `It ended with ${stop_reason}.`;
      return stop_reason === "done" ? [] : hang(tint(glyph, tone), tint(text, tone), width);
    }
  }
}

function mailRows({ from, label, status, text }: Entry<"mail">, look: Look): string[] {
  const isWell = status === undefined || status === "done" || status === "completed";
  const note = isWell ? dim(label) : tint(`${label}: ${status}`, "yellow");
  const rows = markdown(look.whole ? text : beginning(text, look.width * GLIMPSE.prompt), look.width - 4);
  const most = label === "task" ? GLIMPSE.prompt : GLIMPSE.mail;
  const body = glimpse(look.whole ? rows : rows.filter(Boolean), most, look, (shown) => shown);
  return [`${tint(`◀ ${from}`, "magenta")} ${note}`, ...body.map((row) => `  ${dim("│")} ${row}`)];
}

function callRows({ tool, input, subject, approval, mail, output }: Entry<"call">, look: Look): string[] {
  const tone = output ? (output.failed ? "red" : "green") : approval && !approval.decision ? "yellow" : "cyan";
  const glyph = { red: "✗", green: "✓", yellow: "?", cyan: "○" }[tone];
  const change = output && !output.failed ? changeOf(tool, input) : undefined;
  const lines = output?.text.trim() ? output.text.trimEnd().split(/\r?\n/) : [];
  const isLookup = LOOKUPS.includes(tool) && tone === "green";
  const note = change ? changeCounts(change) : isLookup ? dim(counted(lines.length, "line")) : "";
  const { command, path } = Object(input);
  const named = String(command ?? subject ?? path ?? "");
  const title = `${tint(tool, "bold")} ${tint(look.whole ? named : brief(named, look.width))}`;
  const marker = tint(`${glyph} `, tone);
  const head = look.whole
    ? hang(marker, `${title} ${note}`, look.width)
    : [`${clip(marker + title, look.width - 12)} ${note}`];

  const inner = { ...look, width: look.width - 4 };
  if (change)
    return [
      ...head,
      ...beside(
        "    ",
        glimpse(change, GLIMPSE.change, look, (shown) => changeRows(shown, inner.width)),
      ),
    ];
  if (mail.length > 0)
    return [
      ...head,
      ...beside(
        "  ",
        mail.flatMap((each) => contentRows(each, { ...look, width: look.width - 2 })),
      ),
    ];
  if (isLookup && !look.whole) return head;
  const draw = (shown: string[]) =>
    shown.flatMap((line) => {
      const style = output?.failed ? "red" : "dim";
      if (look.whole) return wrap(tint(line, style), inner.width, { trim: false });
      return output?.failed
        ? wrap(tint(brief(line, inner.width * 3), style), inner.width)
        : clip(tint(beginning(line, look.width), style), inner.width);
    });
  return [...head, ...beside(dim("  └ "), glimpse(lines, GLIMPSE.output, look, draw))];
}

function glimpse<Line>(lines: Line[], most: number, { whole }: Look, draw: (lines: Line[]) => string[]): string[] {
  if (whole || lines.length <= most + 1) return draw(lines);
  return [...draw(lines.slice(0, most)), dim("… more with Ctrl-O")];
}
