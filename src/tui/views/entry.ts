/** One entry of a transcript. */
import stringWidth from "string-width";
import { counted } from "../../cli/format.ts";
import { changeOf } from "../../core/change.ts";
import type { StopReason } from "../../core/result.ts";
import { beginning, brief } from "../../core/text.ts";
import type { Entry } from "../../core/transcript.ts";
import { changeCounts, changeRows } from "./change.ts";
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

export function answerRows(text: string, width: number, most?: number): string[] {
  return beside("● ", markdown(text, width - 2, most));
}

export function entryRows(entry: Entry, look: Look): string[] {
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
  const { width, whole } = look;
  const tone = output ? (output.failed ? "red" : "green") : approval && !approval.decision ? "yellow" : "cyan";
  const marker = tint(`${{ red: "✗", green: "✓", yellow: "?", cyan: "○" }[tone]} `, tone);
  const { command, path, message } = Object(input);
  const named = String(command ?? subject ?? path ?? "");
  const said = typeof message === "string" && brief(message) !== named ? message : "";
  const part = (text: string) => (whole ? text : brief(text, width));
  const title = `${tint(tool, "bold")} ${tint(part(named))} ${dim(part(said))}`.trimEnd();
  const head = (note = "") =>
    whole ? hang(marker, title + note, width) : [clip(marker + title, width - stringWidth(note)) + note];

  const change = tone === "green" && changeOf(tool, input);
  if (change) {
    const rows = glimpse(change, GLIMPSE.change, look, (shown) => changeRows(shown, width - 2));
    return [...head(` ${changeCounts(change)}`), ...beside("  ", rows)];
  }
  if (mail.length > 0) {
    const rows = mail.flatMap((each) => entryRows(each, { whole, width: width - 2 }));
    return [...head(), ...beside("  ", rows)];
  }
  const lines = output?.text.trim() ? output.text.trimEnd().split(/\r?\n/) : [];
  if (tone === "green" && !whole) {
    if (LOOKUPS.includes(tool)) return head(dim(` ${counted(lines.length, "line")}`));
    if (said && lines.length === 1) return head();
  }
  return [...head(), ...beside(dim("  └ "), outputRows(lines, tone === "red", { whole, width: width - 4 }))];
}

/** The end of it, where a command says how it went. */
function outputRows(lines: string[], failed: boolean, { width, whole }: Look): string[] {
  const hidden = whole || lines.length <= GLIMPSE.output + 1 ? 0 : lines.length - GLIMPSE.output;
  const rows = lines.slice(hidden).flatMap((line) => {
    if (whole) return wrap(tint(line, failed ? "red" : "dim"), width, { trim: false });
    return failed ? wrap(tint(brief(line, width * 3), "red"), width) : clip(dim(beginning(line, width + 1)), width);
  });
  return hidden > 0 ? [dim(`… ${hidden} more lines with Ctrl-O`), ...rows] : rows;
}

function glimpse<Line>(lines: Line[], most: number, { whole }: Look, draw: (lines: Line[]) => string[]): string[] {
  if (whole || lines.length <= most + 1) return draw(lines);
  return [...draw(lines.slice(0, most)), dim("… more with Ctrl-O")];
}
