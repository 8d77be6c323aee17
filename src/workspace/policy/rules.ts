import { isAbsolute } from "node:path";
import { domainToASCII } from "node:url";
import picomatch from "picomatch";
import { Refusal } from "../../core/errors.ts";
import { globMatcher, unescapeGlob } from "../files/glob.ts";
import { absolute, below, plainSpelling, realPath } from "../files/paths.ts";
import { wildcard } from "./wildcard.ts";

export type Side = "allow" | "ask" | "deny";

/** `tool` or `tool(pattern)`. */
export interface Rule {
  text: string;
  /** In lower case. */
  tool: string;
  /** Whether the rule applies to this tool. */
  names(tool: string): boolean;
  pattern?: string;
  /** The subject is an absolute path, a command or a domain. A rule without a pattern matches any. */
  matches(subject: string, root: string): boolean;
}

type Compile = (pattern: string, side: Side) => Rule["matches"];

const SYNONYMS = new Map([
  ["write", "edit"],
  ["webfetch", "web_fetch"],
]);

const PATTERNS = new Map<string, Compile>([
  ["read", pathPattern],
  ["grep", pathPattern],
  ["find", pathPattern],
  ["edit", pathPattern],
  ["bash", commandPattern],
  ["escalate", commandPattern],
  ["web_fetch", domainPattern],
]);

/** What the sandbox adds to the name of a path that it moves aside. A secret stays one under its new name. */
const QUARANTINED = /\.blocked-[\da-f]{6}/g;

export function parseRule(source: string, side: Side): Rule {
  const text = source.trim();
  const malformed = (cause: string) => new Refusal(`The ${side} rule "${text}" is malformed: ${cause}.`);
  const [, name, inner] = /^([\w*.-]+)\s*(?:\((.*)\))?$/s.exec(text) ?? [];
  if (!name) throw malformed("write one tool or tool(pattern) a rule, such as bash(npm test*)");
  const tool = SYNONYMS.get(name.toLowerCase()) ?? name.toLowerCase();
  const isServer = /^mcp__(?!.*(__|\*))/.test(tool);
  const rule = { text, tool, names: wildcard(isServer ? `${tool}__*` : tool) };
  const pattern = inner?.trim();
  if (pattern === undefined) return { ...rule, matches: () => true };

  const compile = PATTERNS.get(tool);
  if (!compile) throw malformed(`only write, ${[...PATTERNS.keys()].join(", ")} take a pattern`);
  if (pattern === "") throw malformed(`its pattern is empty. To cover every call, write ${name}`);
  if (/^[^(]*\)[\s,]*[\w*]+\(/.test(pattern)) throw malformed("give each rule by itself");
  if (compile === pathPattern && pattern.startsWith("!")) throw malformed("a path can't be negated");
  if (compile === domainPattern && !/^([\p{L}\p{N}_*.-]+|\[[\da-f:]+\])$/iu.test(pattern)) {
    throw malformed("give a domain without scheme, port or path, such as web_fetch(*.example.com)");
  }
  if (pattern === "*" && compile !== pathPattern) return { ...rule, matches: () => true };
  const matches = compile(pattern, side);
  if (tool !== "read" || side === "allow") return { ...rule, pattern, matches };
  const matchesRenamed: Rule["matches"] = (path, root) =>
    matches(path, root) || (path.includes(".blocked-") && matches(path.replace(QUARANTINED, ""), root));
  return { ...rule, pattern, matches: matchesRenamed };
}

/** The deny rules that also hide files from commands: those of the form `read(pattern)`. */
export function hidingRules(deny: readonly string[]): Rule[] {
  return deny.map((rule) => parseRule(rule, "deny")).filter(({ tool, pattern }) => tool === "read" && pattern);
}

/** The deny rules that also keep files from commands and merges: those of the form `edit(pattern)`. */
export function lockingRules(deny: readonly string[]): Rule[] {
  return deny.map((rule) => parseRule(rule, "deny")).filter(({ tool, pattern }) => tool === "edit" && pattern);
}

export function normalDomain(domain: string): string {
  return (domainToASCII(domain) || domain.toLowerCase()).replace(/\.$/, "");
}

function domainPattern(pattern: string): Rule["matches"] {
  return wildcard(normalDomain(pattern));
}

function commandPattern(pattern: string, side: Side): Rule["matches"] {
  const fold = (text: string) => (side !== "allow" ? plainSpelling(text).toLowerCase() : text);
  const spaced = fold(pattern).replace(/[ \t]+/g, " ");
  // `git *` covers a bare `git`, and a denied command stays denied with more arguments.
  // Other products write that as `git push:*`, which mustn't deny nothing.
  const stem = spaced.replace(/:\*$/, "");
  const forms = [spaced, spaced.replace(/ \*$/, ""), ...(side !== "allow" ? [stem, `${stem} *`] : [])].map(wildcard);
  return (command) => forms.some((matches) => matches(fold(command)));
}

/** A pattern that matches a folder covers everything in it. */
function pathPattern(pattern: string, side: Side): Rule["matches"] {
  const deny = side !== "allow";
  const fold = (path: string) => (deny ? plainSpelling(path).toLowerCase() : path);
  const trimmed = pattern.replace(/(?<=.)\/+$/, "");
  const anywhere = !trimmed.includes("/") && !["~", ".", ".."].includes(trimmed);
  const scanned = anywhere ? { base: ".", glob: `**/${trimmed}` } : picomatch.scan(trimmed);
  const base = unescapeGlob(scanned.base);
  const glob = scanned.glob || "**";
  const globs = [`./${glob}`, `./${glob}/**`].map((form) =>
    globMatcher(deny ? plainSpelling(form) : form, { ignoreCase: deny }),
  );
  const under = (folder: string, path: string) => {
    const rest = below(fold(folder), fold(path));
    return rest !== undefined && (glob === "**" || globs.some((matches) => matches(rest)));
  };
  // An allow rule resolves its links once, here, since an agent could redirect one later.
  const fixed = isAbsolute(base) || base.startsWith("~/") ? realPath(absolute("/", base)) : undefined;
  if (!deny) return (path, root) => under(fixed ?? absolute(root, base), path);

  const unanchored = glob.startsWith("**/") && (base === "." || base === "");
  return (path, root) => {
    if (unanchored && below(root, path) === undefined) return under("/", path);
    const folder = absolute(root, base);
    return under(folder, path) || (folder !== root && under(realPath(folder), path));
  };
}
