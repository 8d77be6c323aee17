/** Takes what restricts from Claude Code's settings files, and names what else in them would have changed a run. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../core/errors.ts";
import { isMap, plain } from "../core/values.ts";
import { type Bases, parseJson, projectFolders, readText } from "../roles/files.ts";
import { type Anchors, translateRule } from "./claude-rules.ts";
import type { Settings } from "./settings.ts";

/** The other keys are about Claude Code itself, such as its model or its status line. */
const NOT_HONOURED = ["hooks", "sandbox", "env", "enabledPlugins", "claudeMdExcludes", "allow", "ask", "deny"];

/** `personal` is the folder of the user's own settings. */
export function readClaudeSettings(
  { cwd, userHome }: Bases,
  personal: string,
  warnings: string[],
): Partial<Settings>[] {
  const ofProject = projectFolders(cwd)
    .filter((folder) => folder !== userHome)
    .flatMap((source) =>
      ["settings.json", "settings.local.json"].map((name) => ({ file: join(source, ".claude", name), source })),
    );
  return [{ file: join(personal, "settings.json"), source: personal, isPersonal: true }, ...ofProject]
    .filter(({ file }) => existsSync(file))
    .map(({ file, ...anchors }) => {
      try {
        const { ignored, ...rules } = rulesIn(parseJson(readText(file)), { cwd, ...anchors });
        if (ignored.length > 0) warnings.push(`${file}: Covey doesn't honour ${ignored.join(", ")}.`);
        return rules;
      } catch (error) {
        warnings.push(`${file}: Skipped, so its deny and ask rules don't hold. ${messageOf(error)}`);
        return {};
      }
    });
}

function rulesIn(written: unknown, anchors: Anchors) {
  if (!isMap(written)) throw new Refusal("It must hold one object.");
  const { permissions, ...others } = written;
  if (!isMap(permissions) && hasContent(permissions)) throw new Refusal('Its "permissions" must be an object.');
  const { deny, ask, ...rest } = isMap(permissions) ? permissions : {};
  const keysOf = (values: object) => Object.entries(values).flatMap(([key, value]) => (hasContent(value) ? key : []));
  const ignored = [
    ...keysOf(rest).map((key) => `permissions.${key}`),
    ...keysOf(others).filter((key) => NOT_HONOURED.includes(key) || plain(key) === "permissions"),
  ];
  const translate = (side: string, rules: unknown) =>
    [rules ?? []].flat().flatMap((rule) => {
      const translated = typeof rule === "string" ? translateRule(rule, anchors) : undefined;
      if (!translated) ignored.push(`the ${side} rule ${JSON.stringify(rule)}`);
      return translated ?? [];
    });
  return { deny: translate("deny", deny), ask: translate("ask", ask), ignored };
}

function hasContent(value: unknown): boolean {
  return Boolean(value) && (typeof value !== "object" || Object.keys(Object(value)).length > 0);
}
