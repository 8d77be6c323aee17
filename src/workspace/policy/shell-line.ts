import { basename } from "node:path";
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word } from "unbash";

/** What a shell line would run, as far as its text tells. */
export interface ShellLine {
  /** Each simple command as written, with its variable assignments. Allow rules must cover them all. */
  commands: string[];
  /** The line does nothing beyond `commands`: no redirection to a file, no function, no arithmetic. */
  plain: boolean;
  /** Every way to read the commands, without quotes, folders and wrappers. A deny rule needs to match only one. */
  variants: string[];
  /** What it runs can't be fully known, because of a syntax error or a computed command. */
  isUncheckable: boolean;
  /** Arguments and redirection targets, any of which may be a file. */
  words: string[];
  /** The files that it redirects output to. */
  outputs: string[];
}

/** Syntax that runs nothing but the commands within it, and sets no variable. */
const PLAIN = new Set<SyntaxNode["type"]>([
  ...(["Script", "Statement", "AndOr", "Pipeline", "Time", "Negation", "Subshell", "BraceGroup"] as const),
  ...(["CompoundList", "If", "Elif", "While", "Command", "Assignment", "Word", "Literal", "Glob"] as const),
  ...(["SingleQuoted", "DoubleQuoted", "AnsiCQuoted", "BraceExpansion", "SimpleExpansion"] as const),
  ...(["CommandExpansion", "ProcessSubstitution", "Redirected", "Redirect", "FileDescriptor"] as const),
  ...(["HereString", "HereDoc", "HereDocDelimiter", "HereDocBody"] as const),
]);
const SHELLS = /^(sh|bash|zsh|dash|ksh|ash|su)$/;
/** These run their arguments as a command. */
const WRAPPERS =
  /^(env|sudo|doas|xargs|nohup|nice|ionice|time|timeout|command|builtin|exec|setsid|stdbuf|flock|find|busybox|npx|watch)$/;
const MAX_DEPTH = 8;
/** How far into a wrapper's arguments the wrapped command may start. */
const MAX_WRAPPER_WORDS = 64;
const MAX_LENGTH = 200_000;

export function readShellLine(source: string): ShellLine {
  const line: ShellLine = {
    commands: [],
    plain: true,
    variants: [source],
    isUncheckable: false,
    words: [],
    outputs: [],
  };
  const scripts = new Set<string>();
  let length = 0;

  /** Above depth 0, the script is an argument of another command, and counts for deny rules only. */
  function readScript(script: string, depth: number): void {
    if (scripts.has(script)) return;
    scripts.add(script);
    length += script.length;
    if (depth > MAX_DEPTH || length > MAX_LENGTH) line.isUncheckable = true;
    else visit(parse(script), depth);
  }

  function visit(node: SyntaxNode, depth: number): void {
    if (depth === 0 && !isPlain(node)) line.plain = false;
    if (isUnparsed(node)) line.isUncheckable = true;
    if (node.type === "Command") readCommand(node, depth);
    if (node.type === "Redirect" && node.target && opensFile(node)) {
      line.words.push(node.target.value);
      if (node.operator.includes(">")) line.outputs.push(node.target.value);
    }
    forEachChild(node, (child) => visit(child, depth));
  }

  function readCommand(command: Command, depth: number): void {
    const words = [...(command.name ? [command.name] : []), ...command.args];
    const assignments = command.prefix.filter((part) => part.type === "Assignment");
    const written = [...assignments, ...words].map(({ text }) => text).join(" ");
    if (depth === 0) line.commands.push(written);
    line.variants.push(written);
    if (!command.name) return;
    if (isComputed(command.name)) line.isUncheckable = true;

    const values = words.map((word) => (word.type === "Word" ? word.value : word.text));
    for (const value of values.slice(1)) line.words.push(value);
    const wraps = WRAPPERS.test(basename(command.name.value));
    if (wraps && values.length > MAX_WRAPPER_WORDS ** 2) {
      line.isUncheckable = true;
      return;
    }
    for (const [start, path] of values.slice(0, wraps ? MAX_WRAPPER_WORDS : 1).entries()) {
      const name = basename(path);
      const args = values.slice(start + 1);
      line.variants.push([path, ...args].join(" "));
      for (const rest of withoutLeadingOptions(args)) line.variants.push([name, ...rest].join(" "));
      const inner = scriptsOf(name, args, command);
      if (!inner && start === 0) line.isUncheckable = true;
      for (const script of inner ?? []) readScript(script, depth + 1);
    }
  }

  readScript(source, 0);
  return line;
}

function isPlain(node: SyntaxNode): boolean {
  if (node.type === "Redirect") return !opensFile(node);
  if (node.type === "ParameterExpansion") return !node.operation && !node.index && !node.prefix;
  return PLAIN.has(node.type);
}

function isUnparsed(node: SyntaxNode): boolean {
  if (node.type === "Script") return Boolean(node.errors?.length);
  return "script" in node && !node.script;
}

function opensFile({ operator, target }: Redirect): boolean {
  const text = target?.text ?? "";
  return text !== "/dev/null" && !(operator.endsWith("&") && /^(\d+|-)$/.test(text));
}

/** Whether the shell works out the program's name. Its folder doesn't matter to a deny rule. */
function isComputed(name: Word): boolean {
  return name.value !== "[" && /[$`*?[{()}]/.test(basename(name.value));
}

/** `git -C dir push` also reads as `git push`. An option may or may not take a value. */
function withoutLeadingOptions(args: string[]): string[][] {
  const forms = [args];
  for (let at = 0; at < 8 && (args[at]?.startsWith("-") || args[at - 1]?.startsWith("-")); at++) {
    forms.push(args.slice(at + 1));
  }
  return forms;
}

/** The arguments that a program runs as shell code. Absent where that code comes from a pipe. */
function scriptsOf(name: string, args: string[], { redirects }: Command): string[] | undefined {
  const after = (flag: RegExp) => {
    const at = args.findIndex((arg) => flag.test(arg));
    return at < 0
      ? []
      : args
          .slice(at + 1)
          .filter((arg) => !arg.startsWith("-"))
          .slice(0, 1);
  };
  if (name === "eval") return [args.join(" ")];
  if (name === "trap" || name === "watch") return args.filter((arg) => !arg.startsWith("-"));
  if (name === "env") return after(/^(-S|--split-string)$/);
  if (!SHELLS.test(name) && name !== "flock") return [];
  const scripts = after(/^-[a-z]*c[a-z]*$/);
  for (const redirect of redirects) {
    if (redirect.type === "HereDoc") scripts.push(redirect.body.text);
    if (redirect.type === "HereString") scripts.push(redirect.target?.value ?? "");
  }
  return scripts.length > 0 || args.some((arg) => !/^-.?$/.test(arg)) ? scripts : undefined;
}
