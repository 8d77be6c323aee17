/** What a command's output says of how it went. */
import { stripVTControlCharacters } from "node:util";
import { type CommandLine, relativeTo } from "./commands.ts";

const LONGEST_ERROR = 240;

const NO_SUCH_COMMAND =
  /command not found|missing script|no rule to make target|unknown command|no such (command|task)/i;
/** Tests that pass, and warnings, often have the words of an error in them. */
const HARMLESS = /^([✔✓√>]|ok |pass\b|(npm )?warn)/i;
const NONE_FAILED = /\b(0|no) (errors?|fail\w*)|\b(errors?|fail\w*):? 0\b/gi;
const SIGN_OF_FAILURE =
  /error|fail|[✖✗×]|not ok|ERR[_!]|expected|panic|abort|^at .*:\d|^Node\.js v|\*\*\*|^(\W*(exit|status|rc)\D{0,12})?[1-9]\d{0,2}\W*$/i;

/** Forms of error lines, most specific first: a stack trace quotes the source that threw before its message. */
const ERRORS = [
  /^[\w.]*(error|exception)( \[\w+\])?: \S/i,
  NO_SUCH_COMMAND,
  /\b(error|fatal)( TS\d+|\[\w+\])?: \S|: not found$/i,
];
const MAY_BE_ERROR =
  /^(?!\[|at |throw ).*(error|fail|cannot|can't|not found|not set|must be|required|unknown|no such|missing|denied|refused)/i;

/** `unknown`: the command itself is wrong, rather than the code that it ran. */
export type Outcome = { worked: true } | { worked: false; error: string; unknown: boolean };

/** Undefined if the output doesn't show whether the command worked. */
export function outcomeOf(command: CommandLine, failed: boolean, output: string, root?: string): Outcome | undefined {
  if (!failed && !command.pipedLines) return { worked: true };
  // Without an exit code it was refused or cut off, which says nothing about the project.
  if (failed && !output.includes("[Exit code")) return undefined;
  const all = relativeTo(root, stripVTControlCharacters(output)).split("\n");
  const lines = all.map((line) => line.trim()).filter((line) => !HARMLESS.test(line));
  const isSuspect = (line: string) =>
    [SIGN_OF_FAILURE, MAY_BE_ERROR].some((form) => form.test(line.slice(0, 1000).replace(NONE_FAILED, "")));
  // A line is taken whole or not at all, since half a secret would slip past the detector.
  const short = lines.filter((line) => line.length <= LONGEST_ERROR);
  const [error] = [...ERRORS, ...(failed ? [MAY_BE_ERROR] : [])].flatMap(
    (form) => short.find((line) => form.test(line.replace(NONE_FAILED, ""))) ?? [],
  );
  if (error) return { worked: false, error: error.replace(/[`"]/g, "'"), unknown: isUnknown(command, error) };
  const looksClean = !failed && all.length < (command.pipedLines ?? 0) && !lines.some(isSuspect);
  return looksClean ? { worked: true } : undefined;
}

/** Whether the command itself wasn't found. A script that can't find another program is still the right command. */
function isUnknown({ line }: CommandLine, error: string): boolean {
  const named = error.replace(/^(npm|make|bash)\S* (error )?/, "").split(/[\s"'`]+/);
  const words = line.split(" ");
  return NO_SUCH_COMMAND.test(error) && named.some((word) => words.includes(word.replace(/:$/, "")));
}
