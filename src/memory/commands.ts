/** What a shell command and its output say about a project. */

const LONGEST_COMMAND = 200;
const LONGEST_ERROR = 300;

/** They look around or shuffle files, and work the same in every project. */
const ROUTINE =
  /^(ls|cat|head|tail|wc|rg|grep|find|fd|echo|printf|pwd|cd|sed|awk|sort|diff|tree|stat|file|which|type|env|date|sleep|true|false|test|\[|rm|touch|kill|ps|du|df|git (status|diff|log|show|add|commit|branch|grep|blame|stash|checkout|ls-files|rev-parse))( |$)/;

/** The exit code is another program's, or the line is a one-off. */
const UNTELLING = /[|;<>`\n]|&$|\s-[ce] ["']|\/tmp\/|\/worktrees\//;

const NO_SUCH_COMMAND =
  /command not found|missing script|no rule to make target|unknown command|no such (command|task)/i;
const NAMES_AN_ERROR =
  /error|fail|cannot|can't|not found|not set|no rule|unknown|no such|missing|denied|refused|exception/i;

/** The command as it is worth remembering, if it is. */
export function commandOf(typed: string, root: string): string | undefined {
  const command = typed
    .trim()
    .replace(`cd ${root} && `, "")
    .replace(/ 2>&1$/, "")
    .replace(/ +/g, " ");
  if (command.length > LONGEST_COMMAND || UNTELLING.test(command)) return undefined;
  return command.split(" && ").every((part) => ROUTINE.test(part)) ? undefined : command;
}

/** A line is taken whole or not at all, since half a secret would slip past the detector. */
export function errorOf(output: string, root: string): string | undefined {
  const lines = output.split("\n").map((line) => line.trim().replaceAll(`${root}/`, ""));
  const telling = lines.filter(
    (line) => line.length <= LONGEST_ERROR && !line.startsWith("[") && NAMES_AN_ERROR.test(line),
  );
  // A stack trace quotes the source that threw before it gives the message.
  return (telling.find((line) => /^[\w.]*error\b/i.test(line)) ?? telling[0])?.replaceAll("`", "'");
}

/** The command itself is wrong, rather than the code that it tested. */
export function isUnknown(error: string): boolean {
  return NO_SUCH_COMMAND.test(error);
}
