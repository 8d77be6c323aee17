import { distance } from "fastest-levenshtein";
import { onOff, plain } from "../core/values.ts";

/** One top-level key of a role file. */
export interface Field {
  /** As written. */
  key: string;
  line: number;
  value: unknown;
}

export interface Problem {
  line: number;
  message: string;
}

export interface ParsedFile {
  fields: Field[];
  body: string;
  /** Places that may hold a restriction, which couldn't be read. */
  unreadable: Problem[];
}

/** Each setting that takes authority away, with its spellings in Covey, Claude Code, Codex and opencode. */
const RESTRICTIONS = {
  tools: ["tools", "allowedtools"],
  withoutTools: ["withouttools", "disallowedtools"],
  permissions: ["permissions", "permission", "permissionmode", "sandboxmode"],
  readOnly: ["readonly"],
  approvalPolicy: ["approvalpolicy"],
  isolation: ["isolation"],
} as const;

const SETTINGS = {
  ...RESTRICTIONS,
  name: ["name"],
  description: ["description"],
  prompt: ["prompt", "developerinstructions", "system"],
  model: ["model"],
  reasoningEffort: ["reasoningeffort", "modelreasoningeffort", "effort", "variant"],
  maxSteps: ["maxsteps", "maxturns", "steps"],
  reviewer: ["reviewer"],
  runner: ["runner"],
  mcpServers: ["mcpservers"],
  disabled: ["disabled", "disable"],
  hooks: ["hooks"],
  features: ["features"],
  webSearch: ["websearch"],
  mode: ["mode"],
  unused: ["color", "temperature", "topp", "skills", "memory", "background", "hidden", "tooloutputtokenlimit"],
} as const;

export type Setting = keyof typeof SETTINGS;

const BY_SPELLING = new Map<string, Setting>(
  Object.entries(SETTINGS).flatMap(([setting, spellings]) =>
    spellings.map((word) => [word, setting as Setting] as const),
  ),
);

export function settingOf(key: string): Setting | undefined {
  return BY_SPELLING.get(plain(key));
}

export function isRestriction(key: string): boolean {
  return (settingOf(key) ?? "") in RESTRICTIONS;
}

/** Whether an unknown key may be a restriction that is misspelt, or that Covey has never heard of. */
export function resemblesRestriction(key: string): boolean {
  const word = plain(key);
  if (/tool|permission|sandbox|allow|deny|denied/.test(word)) return true;
  const letters = (text: string) => [...text].sort().join("");
  return Object.values(RESTRICTIONS)
    .flat()
    .some((known) => distance(word, known) <= (known.length > 5 ? 2 : 1) || letters(word) === letters(known));
}

/** Returns undefined if the value is neither. */
export function yesOrNo(value: unknown): boolean | undefined {
  return onOff.safeParse(value).data;
}
