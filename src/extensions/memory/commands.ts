/** What a shell command, as a model typed it, says about a project. */
import { posix } from "node:path";

const LONGEST_COMMAND = 200;
const LONGEST_TYPED = 1000;

/** Commands that only look around, move files or act once. They are the same in every project, so teach nothing. */
const ROUTINE =
  /^(ls|cat|head|tail|wc|rg|grep|find|fd|jq|nl|echo|printf|pwd|cd|sed|awk|perl|sort|diff|tree|stat|file|which|command|type|printenv|date|sleep|true|false|test|\[|rm|cp|mv|ln|mkdir|chmod|touch|p?kill|ps|lsof|du|df|git|gh|curl|wget|(npm|pnpm|yarn) (ls|list|view|info|why))( |$)|^env$|^(npm|pnpm|yarn|cargo|uv) (i|install|add|remove|uninstall)( -\S+)* [^-]| --(version|help)$|^(node|npm|python3?) -[vV]$/;

/** Lines whose exit code is another program's, or that are used only once. */
const UNINFORMATIVE = /[|;<>`\p{C}]|\$\(|\{\{|&$|\s-[cep] ["']|\/tmp\/|\$TMPDIR|\/worktrees\//u;

/** A final `head` or `tail`, which shortens the output and hides the exit code. */
const TRIMMER = / ?\| ?(tail|head)(?: -(?:n ?)?(\d+))?$/;
/** A final `echo`, which hides the exit code too. */
const LAST_ECHO = / ?; ?echo [^;|&]*$/;
/** Commands that only print something, and are dropped from a chain. */
const ONLY_PRINTS = /^(ls|cat|pwd|echo|which|git (status|diff|log))( [^>]*)?$/;
const ACTS_ONCE = /^(git (?!submodule)|gh |sed |perl |mv |curl |wget )/;
const NAMES_A_FILE = / [^\s-]\S*\.[a-z]{1,4}(?:[ :"']|$)/;
const SETS_UP =
  /^(cp|ln|mkdir|chmod) |\b(install|npm (ci|i)|sync|gen|generate|codegen|migrate|seed|setup|init|bootstrap|prepare|configure|(re)?build|compile|clean|tidy|up|submodule)\b/;

export interface CommandLine {
  /** The command, to be run from the top of the project. */
  line: string;
  /** What a success adds to its rank. One that names a file, such as a single test, must work in two sessions. */
  weight: number;
  /** It prepares for other commands, as an install or a build does. */
  setsUp: boolean;
  /** Set if a pipe hid the exit code. Output with fewer lines than this includes the command's last line. */
  pipedLines?: number;
}

/** Where an agent works: its absolute folder, if known, and that folder within the project. */
export interface WorkingFolder {
  root?: string;
  folder: string;
}

export function commandOf(typed: string, { root, folder }: WorkingFolder): CommandLine | undefined {
  if (typed.length > LONGEST_TYPED) return undefined;
  const tidy = relativeTo(root, typed.trim().replace(/ +/g, " "), "./").replaceAll(" 2>&1", "");
  const [, within = ".", rest = ""] = /^(?:cd ["']?([\w./@-]+)["']? ?(?:&&|;) ?)?(.*)$/s.exec(tidy) ?? [];
  const piped = rest.replace(LAST_ECHO, "");
  const [, trimmer = piped !== rest && "echo", count = 10] = TRIMMER.exec(piped) ?? [];
  const chain = piped.replace(TRIMMER, "").replace(/^(?:time|timeout \d+[sm]?) /, "");
  const parts = chain.split(" && ").filter((part) => !ONLY_PRINTS.test(part));
  const last = parts.findLastIndex((part) => !ROUTINE.test(part));
  const kept = last < 0 ? parts : parts.slice(0, last + 1);
  const bare = kept.join(" && ");
  const cwd = posix.join(folder, within, ".");
  const line = cwd === "." ? bare : `cd ${cwd} && ${bare}`;
  const isElsewhere = within.startsWith("/") || cwd.startsWith("..");
  const isOneOff = UNINFORMATIVE.test(`${cwd} ${chain}`) || kept.some((part) => ACTS_ONCE.test(part));
  if (!bare || isElsewhere || isOneOff || line.length > LONGEST_COMMAND) return undefined;
  return {
    line,
    weight: last < 0 ? 0 : NAMES_A_FILE.test(bare) ? 0.5 : 1,
    setsUp: SETS_UP.test(bare) && (last >= 0 || !/^(head|tail|rg|grep|find|tree|wc|rm) /.test(bare)),
    ...(trimmer && { pipedLines: trimmer === "head" ? Number(count) : Number.POSITIVE_INFINITY }),
  };
}

/** Makes the paths in `text` relative to `root`, so that they read the same in every checkout. */
export function relativeTo(root: string | undefined, text: string, prefix = ""): string {
  if (!root) return text;
  const below = text.replaceAll(`file://${root}/`, prefix).replaceAll(`${root}/`, prefix);
  // A sibling's name may begin with the root's.
  return below.replaceAll(root, (_, at: number) => (/[\w.-]/.test(below[at + root.length] ?? "") ? root : "."));
}
