/** What a shell command, as a model typed it, says about a project. */
import { posix } from "node:path";

const LONGEST_COMMAND = 200;
const LONGEST_TYPED = 1000;

/** They look around, shuffle files or act once, and work the same in every project. */
const ROUTINE =
  /^(ls|cat|head|tail|wc|rg|grep|find|fd|jq|nl|echo|printf|pwd|cd|sed|awk|perl|sort|diff|tree|stat|file|which|command|type|printenv|date|sleep|true|false|test|\[|rm|cp|mv|ln|mkdir|chmod|touch|p?kill|ps|lsof|du|df|git|gh|curl|wget|(npm|pnpm|yarn) (ls|list|view|info|why))( |$)|^env$|^(npm|pnpm|yarn|cargo|uv) (i|install|add|remove|uninstall)( -\S+)* [^-]| --(version|help)$|^(node|npm|python3?) -[vV]$/;

/** The exit code is another program's, or the line is a one-off. */
const UNTELLING = /[|;<>`\p{C}]|\$\(|\{\{|&$|\s-[cep] ["']|\/tmp\/|\$TMPDIR|\/worktrees\//u;

/** Shortens the output, and hides the exit code. */
const TRIMMER = / ?\| ?(tail|head)(?: -(?:n ?)?(\d+))?$/;
/** Hides the exit code too. */
const LAST_ECHO = / ?; ?echo [^;|&]*$/;
/** Before another command it adds nothing, or makes the line a one-off. */
const LOOKS = /^(ls|cat|pwd|echo|which|git (status|diff|log))( [^>]*)?$/;
const ACTS_ONCE = /^(git (?!submodule)|gh |sed |perl |mv |curl |wget )/;
const NAMES_A_FILE = / [^\s-]\S*\.[a-z]{1,4}(?:[ :"']|$)/;
const SETS_UP =
  /^(cp|ln|mkdir|chmod) |\b(install|npm (ci|i)|sync|gen|generate|codegen|migrate|seed|setup|init|bootstrap|prepare|configure|(re)?build|compile|clean|tidy|up|submodule)\b/;

export interface CommandLine {
  /** To be run from the top of the project. */
  line: string;
  /** What its success adds to its rank. One that names a file, such as a single test, must recur. */
  weight: number;
  /** It is the kind that makes other commands work. */
  setsUp: boolean;
  /** A pipe hid its exit code, and the output is whole or its end only if it has fewer lines than this. */
  pipedLines?: number;
}

/** Where an agent works: its absolute folder, if known, and that folder within the project. */
export interface Place {
  root?: string;
  folder: string;
}

export function commandOf(typed: string, { root, folder }: Place): CommandLine | undefined {
  if (typed.length > LONGEST_TYPED) return undefined;
  const tidy = relativeTo(root, typed.trim().replace(/ +/g, " "), "./").replaceAll(" 2>&1", "");
  const [, within = ".", rest = ""] = /^(?:cd ["']?([\w./@-]+)["']? ?(?:&&|;) ?)?(.*)$/s.exec(tidy) ?? [];
  const piped = rest.replace(LAST_ECHO, "");
  const [, trimmer = piped !== rest && "echo", count = 10] = TRIMMER.exec(piped) ?? [];
  const chain = piped.replace(TRIMMER, "").replace(/^(?:time|timeout \d+[sm]?) /, "");
  const parts = chain.split(" && ").filter((part) => !LOOKS.test(part));
  const last = parts.findLastIndex((part) => !ROUTINE.test(part));
  const kept = last < 0 ? parts : parts.slice(0, last + 1);
  const bare = kept.join(" && ");
  const cwd = posix.join(folder, within, ".");
  const line = cwd === "." ? bare : `cd ${cwd} && ${bare}`;
  const isElsewhere = within.startsWith("/") || cwd.startsWith("..");
  const isOneOff = UNTELLING.test(`${cwd} ${chain}`) || kept.some((part) => ACTS_ONCE.test(part));
  if (!bare || isElsewhere || isOneOff || line.length > LONGEST_COMMAND) return undefined;
  return {
    line,
    weight: last < 0 ? 0 : NAMES_A_FILE.test(bare) ? 0.5 : 1,
    setsUp: SETS_UP.test(bare) && (last >= 0 || !/^(head|tail|rg|grep|find|tree|wc|rm) /.test(bare)),
    ...(trimmer && { pipedLines: trimmer === "head" ? Number(count) : Number.POSITIVE_INFINITY }),
  };
}

/** Paths below `root` are the same in every checkout once it is left off. */
export function relativeTo(root: string | undefined, text: string, prefix = ""): string {
  if (!root) return text;
  const below = text.replaceAll(`file://${root}/`, prefix).replaceAll(`${root}/`, prefix);
  // A sibling's name may begin with the root's.
  return below.replaceAll(root, (_, at: number) => (/[\w.-]/.test(below[at + root.length] ?? "") ? root : "."));
}
