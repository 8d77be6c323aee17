import { basename, extname } from "node:path";
import { messageOf, Refusal } from "../core/errors.ts";
import { REASONING_EFFORTS } from "../core/model.ts";
import { isProgram, parseRunner } from "../core/role.ts";
import { count, isMap, plain } from "../core/values.ts";
import { RoleDraft, type RoleOptions } from "./draft.ts";
import { readText } from "./files.ts";
import { type Field, isRestriction, resemblesRestriction, type Setting, settingOf, yesOrNo } from "./keys.ts";
import { parseMarkdown } from "./markdown.ts";
import { readPermissions, readTools, readWithoutTools } from "./restrictions.ts";
import { mcpPattern } from "./tool-names.ts";

const LONGEST_NAME = 100;

/** Never throws: a file that can't be read gives a disabled draft that says why. */
export async function readRoleFile(file: string, options: RoleOptions): Promise<RoleDraft> {
  const draft = new RoleDraft(file, basename(file, extname(file)), options);
  try {
    const text = readText(file);
    // Even a file that can't be parsed claims its name.
    draft.role.name = /^name *[:=] *["']?([\w.-]+)["']? *$/im.exec(text)?.[1] ?? draft.role.name;
    const { fields, body, unreadable } = /\.toml$/i.test(file)
      ? (await import("./toml.ts")).parseToml(text)
      : await parseMarkdown(text);
    draft.role.name = basename(file, extname(file));
    for (const { line, message } of unreadable) draft.removeAllTools(message, line);
    // How a model's name is read depends on the runner.
    const isRunner = ({ key }: Field) => Number(settingOf(key) === "runner");
    fields.sort((a, b) => isRunner(b) - isRunner(a));
    for (const field of fields) if (field.value !== undefined) await readField(field, draft);
    if (body) draft.role.prompt = [draft.role.prompt, body].filter(Boolean).join("\n\n");
    if (!draft.role.description) draft.warn("It has no description, so a model can't tell when to pick it.", 1);
  } catch (error) {
    draft.warn(`Skipped. ${messageOf(error).split("\n")[0]}`, Object(error).line ?? 1);
    draft.disabled = true;
  }
  return draft;
}

async function readField({ key, line, value }: Field, draft: RoleDraft): Promise<void> {
  draft.line = line;
  const setting = settingOf(key);
  const nested =
    isMap(value) && !isRestriction(key) && setting !== "mcpServers" && Object.keys(value).find(isRestriction);
  if (nested) return draft.removeAllTools(`"${nested}" is inside the value of "${key}".`);
  if (!setting && resemblesRestriction(key))
    return draft.removeAllTools(`"${key}" looks like a restriction, but is no known key.`);
  if (!setting || setting === "unused") return draft.warn(`Covey doesn't use "${key}".`);
  const earlier = draft.lines[setting];
  if (earlier)
    draft.warn(`"${key}" is also set on line ${earlier}. ${isRestriction(key) ? "Both hold." : "This one holds."}`);
  draft.lines[setting] = line;
  try {
    await READERS[setting](value, draft);
  } catch (error) {
    if (isRestriction(key)) draft.removeAllTools(`"${key}": ${messageOf(error)}`);
    else draft.warn(`"${key}" is left out. ${messageOf(error)}`);
  }
}

const READERS: Record<Exclude<Setting, "unused">, (value: unknown, draft: RoleDraft) => void | Promise<void>> = {
  tools: readTools,
  withoutTools: readWithoutTools,
  permissions: readPermissions,
  reasoningEffort: readEffort,
  mcpServers: readServers,
  name(value, { role }) {
    const name = asText(value);
    if (!name || name.length > LONGEST_NAME || /\p{Cc}/u.test(name)) {
      throw new Refusal(`It must be one line of 1 to ${LONGEST_NAME} characters.`);
    }
    role.name = name;
  },
  description(value, { role }) {
    role.description = asText(value);
  },
  prompt(value, { role }) {
    role.prompt = asText(value);
  },
  reviewer(value, { role }) {
    if (asText(value)) role.reviewer = asText(value);
  },
  runner(value, draft) {
    try {
      parseRunner(asText(value));
      draft.role.runner = asText(value);
    } catch (error) {
      // On another runner, its work would go to a provider that its author didn't choose.
      draft.disabled = true;
      draft.warn(`Skipped. ${messageOf(error)}`);
    }
  },
  model(value, draft) {
    // opencode writes the effort after the model: `provider/id#high`.
    const [written, effort] = asText(value).split("#");
    if (!written || written.toLowerCase() === "inherit") return;
    try {
      const { resolveModel } = draft.options;
      // Another program may know models that Covey doesn't.
      const isCoveys = !isProgram(draft.role.runner);
      draft.role.model = resolveModel && isCoveys ? resolveModel(written) : written;
    } catch (error) {
      draft.warn(`The role inherits its parent's model instead of "${written}". ${messageOf(error)}`);
    }
    if (effort && !REASONING_EFFORTS.some((known) => known === effort)) draft.warn(`Covey doesn't use "#${effort}".`);
    else if (effort) readEffort(effort, draft);
  },
  maxSteps(value, { role }) {
    const steps = count(1).safeParse(asText(value)).data;
    if (!steps) throw new Refusal("It must be a whole number above 0.");
    role.maxSteps = Math.min(steps, role.maxSteps ?? steps);
  },
  isolation(value, { role }) {
    const kind = oneOf(value, ["worktree", "remote", "none"]);
    if (kind === "worktree" || kind === "remote") role.isolation = kind;
  },
  readOnly(value, draft) {
    if (yesOrNo(value) === undefined) throw new Refusal("It must be true or false.");
    if (yesOrNo(value)) draft.narrow("read-only");
  },
  approvalPolicy(value, draft) {
    if (isMap(value) || oneOf(value, ["untrusted", "on-request", "on-failure", "never"]) === "untrusted")
      draft.narrow("ask");
  },
  hooks(value, draft) {
    const guards = /PreToolUse/i.test(JSON.stringify(value));
    if (guards) draft.narrow("ask");
    draft.warn(`A role's hooks don't run.${guards ? " In place of its PreToolUse check, the role asks first." : ""}`);
  },
  features(value, draft) {
    for (const [feature, on] of Object.entries(isMap(value) ? value : { features: value })) {
      if (feature === "shell_tool" && yesOrNo(on) === false) draft.deny(["bash"]);
      else draft.warn(`Covey doesn't use "${feature}".`);
    }
  },
  webSearch(value, draft) {
    if (plain(asText(value)) === "disabled" || yesOrNo(value) === false) draft.deny(["web_fetch"]);
    else draft.warn("Covey has no web search.");
  },
  mode(value, draft) {
    // Beside opencode's three words, people write a permission mode here.
    if (!["subagent", "primary", "all"].includes(plain(asText(value)))) readPermissions(value, draft);
  },
  disabled(value, draft) {
    if (yesOrNo(value) === false) return;
    draft.disabled = true;
    draft.warn("Skipped. It is disabled.");
  },
};

function readEffort(value: unknown, { role }: RoleDraft): void {
  if (plain(asText(value)) !== "inherit") role.reasoningEffort = oneOf(value, REASONING_EFFORTS);
}

/** A map of servers, or a list of such maps and of the names of the session's servers. */
async function readServers(value: unknown, draft: RoleDraft): Promise<void> {
  const { isSwitchedOff, readMcpServer } = await import("./mcp-server.ts");
  for (const item of [value].flat()) {
    if (!isMap(item)) {
      if (item) draft.warn(`The MCP server "${item}" isn't defined here, so the role has it only if the session does.`);
      continue;
    }
    for (const [name, written] of Object.entries(item)) {
      const server = isSwitchedOff(written) ? undefined : readMcpServer(name, written);
      if (typeof server === "string") draft.warn(server);
      if (typeof server === "object") draft.role.mcpServers = { ...draft.role.mcpServers, [name]: server };
      // The entry may have been meant to limit the session's server of that name.
      else draft.deny([mcpPattern(`${name}__*`)]);
    }
  }
}

function asText(value: unknown): string {
  if (typeof value === "object") throw new Refusal("It must be text.");
  return String(value).trim();
}

function oneOf<Word extends string>(value: unknown, words: readonly Word[]): Word {
  const word = words.find((known) => plain(known) === plain(asText(value)));
  if (!word) throw new Refusal(`It must be one of ${words.join(", ")}.`);
  return word;
}
