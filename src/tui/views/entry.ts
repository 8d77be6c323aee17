/** One entry of a transcript. */
import stringWidth from "string-width";
import { callDisplayStatus, diffOf, subjectOf } from "../../display/calls.ts";
import type { Line } from "../../display/change.ts";
import { badStatusOf, captionOf, endingOf } from "../../display/remarks.ts";
import { LOOKS, resultDisplayStatus } from "../../display/status.ts";
import { styleOf } from "../../display/terminal.ts";
import { beginning, brief, counted } from "../../display/text.ts";
import type { Entry } from "../../display/transcript.ts";
import { markdown } from "./markdown.ts";
import { beside, changeRows, clip, dim, glyphOf, hang, tint, wrap } from "./text.ts";

export interface Look {
  width: number;
  /** Output, mail and reasoning are shown whole. */
  whole: boolean;
}

/** The lines that show of something long, unless it is shown whole. */
const PREVIEW_LINES = { output: 3, mail: 4, change: 14, prompt: 20 };

/** For these tools, only the length of the output is shown. */
const LOOKUPS = ["read", "grep", "find", "web_fetch"];

export function answerRows(text: string, width: number, most?: number): string[] {
  return beside("● ", markdown(text, width - 2, most));
}

export function entryRows(entry: Entry, look: Look): string[] {
  const { width, whole } = look;
  switch (entry.kind) {
    case "prompt": {
      const draw = (lines: string[]) => wrap(tint(lines.join("\n"), "bold"), width - 2);
      return beside(tint("❯ ", "bold", "cyan"), preview(entry.text.split("\n"), PREVIEW_LINES.prompt, look, draw));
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
      return hang(tint("! ", "yellow"), tint(`${captionOf(entry)}: ${entry.text}`, "yellow"), width);
    case "compaction":
      return [dim(`≡ ${captionOf(entry)}`), ...(whole ? hang("  ", dim(entry.text), width) : [])];
    case "reconfigured":
      return [dim(`≡ ${captionOf(entry)}`)];
    case "result": {
      const status = resultDisplayStatus(entry.stop_reason);
      const style = styleOf(status);
      return status === "completed" ? [] : hang(`${glyphOf(status)} `, tint(endingOf(entry), style), width);
    }
  }
}

function mailRows(mail: Entry<"mail">, look: Look): string[] {
  const { from, label, text } = mail;
  const trouble = badStatusOf(mail);
  const note = trouble ? tint(`${label}: ${trouble}`, "yellow") : dim(label);
  const rows = markdown(look.whole ? text : beginning(text, look.width * PREVIEW_LINES.prompt), look.width - 4);
  const most = label === "task" ? PREVIEW_LINES.prompt : PREVIEW_LINES.mail;
  const body = preview(look.whole ? rows : rows.filter(Boolean), most, look, (shown) => shown);
  return [`${tint(`◀ ${from}`, "magenta")} ${note}`, ...body.map((row) => `  ${dim("│")} ${row}`)];
}

function callRows(call: Entry<"call">, look: Look): string[] {
  const { tool, input, mail, output } = call;
  const { width, whole } = look;
  const status = callDisplayStatus(call);
  const isDone = status === "completed";
  // These rows are drawn once, so they can't have a spinner.
  const marker = tint(`${status === "running" ? "○" : LOOKS[status].glyph} `, styleOf(status));
  const { message } = Object(input);
  const named = subjectOf(call);
  const said = typeof message === "string" && brief(message) !== named ? message : "";
  const part = (text: string) => (whole ? text : brief(text, width));
  const title = `${tint(tool, "bold")} ${tint(part(named))} ${dim(part(said))}`.trimEnd();
  const head = (note = "") =>
    whole ? hang(marker, title + note, width) : [clip(marker + title, width - stringWidth(note)) + note];

  const change = isDone && diffOf(tool, input);
  if (change) {
    const rows = preview(change, PREVIEW_LINES.change, look, (shown) => changeRows(shown, width - 2));
    return [...head(` ${changeCounts(change)}`), ...beside("  ", rows)];
  }
  if (mail.length > 0) {
    const rows = mail.flatMap((each) => entryRows(each, { whole, width: width - 2 }));
    return [...head(), ...beside("  ", rows)];
  }
  const lines = output?.text.trim() ? output.text.trimEnd().split(/\r?\n/) : [];
  if (isDone && !whole) {
    if (LOOKUPS.includes(tool)) return head(dim(` ${counted(lines.length, "line")}`));
    if (said && lines.length === 1) return head();
  }
  return [...head(), ...beside(dim("  └ "), outputRows(lines, status === "failed", { whole, width: width - 4 }))];
}

function changeCounts(lines: Line[]): string {
  const count = (wanted: Line["sign"]) => lines.filter(({ sign }) => sign === wanted).length;
  return dim(`+${count("+")} -${count("-")}`);
}

/** Shows the end of the output, where a command says how it went. */
function outputRows(lines: string[], failed: boolean, { width, whole }: Look): string[] {
  const hidden = whole || lines.length <= PREVIEW_LINES.output + 1 ? 0 : lines.length - PREVIEW_LINES.output;
  const rows = lines.slice(hidden).flatMap((line) => {
    if (whole) return wrap(tint(line, failed ? "red" : "dim"), width, { trim: false });
    return failed ? wrap(tint(brief(line, width * 3), "red"), width) : clip(dim(beginning(line, width + 1)), width);
  });
  return hidden > 0 ? [dim(`… ${hidden} more lines with Ctrl-O`), ...rows] : rows;
}

function preview<Item>(lines: Item[], most: number, { whole }: Look, draw: (lines: Item[]) => string[]): string[] {
  if (whole || lines.length <= most + 1) return draw(lines);
  return [...draw(lines.slice(0, most)), dim("… more with Ctrl-O")];
}
