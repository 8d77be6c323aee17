import { basename, dirname } from "node:path";
import { Refusal } from "../core/errors.ts";
import { nearest } from "../core/nearest.ts";
import type { Role } from "../core/role.ts";
import { brief } from "../core/text.ts";
import type { Skill } from "./skills.ts";

const LISTING_BYTES = 1200;
const SKILL_FOLDERS = 6;
const SUGGESTIONS = 8;

interface Item {
  label: string;
  description: string;
}

/** For a system prompt. */
export function listRoles(roles: readonly Role[]): string {
  const items = roles.map(({ name, description }) => ({ label: name, description }));
  const more = (count: number) => `${count} more: give a keyword as agent_type to search.`;
  return fitList("Roles (agent_type):", items, LISTING_BYTES, more);
}

/** For a system prompt. Empty without skills. */
export function listSkills(skills: readonly Skill[]): string {
  if (skills.length === 0) return "";
  const folders = [...Map.groupBy(skills, ({ file }) => dirname(dirname(file)))];
  // Skills are grouped by folder. Even when the list is cut, a folder's path and count let a model find the rest.
  const listed = folders.slice(0, SKILL_FOLDERS);
  let text = "Skills. When one fits the job, read its SKILL.md first.";
  const unlisted = skills.length - listed.flatMap(([, group]) => group).length;
  const end = unlisted > 0 ? `\n${unlisted} more in other folders.` : "";
  for (const [index, [folder, group]] of listed.entries()) {
    const items = group.map(({ file, description }) => ({ label: basename(dirname(file)), description }));
    const share = Math.floor((LISTING_BYTES - Buffer.byteLength(text + end)) / (listed.length - index)) - 1;
    text += `\n${fitList(`In ${folder}/NAME/SKILL.md:`, items, share, (count) => `${count} more in that folder.`)}`;
  }
  return text + end;
}

/** Throws a `Refusal` that describes the closest roles, by name and by keyword: it is how a model searches them. */
export function findRole(roles: readonly Role[], name: string): Role {
  const wanted = name.trim().toLowerCase();
  const found = roles.find((role) => role.name === name) ?? roles.find((role) => role.name.toLowerCase() === wanted);
  if (found) return found;

  const byName = nearest(
    wanted,
    roles.map((role) => role.name),
  );
  const words = wanted.slice(0, 200).match(/[\p{L}\p{N}+#]{2,}/gu) ?? [];
  const hits = (text: string) => words.filter((word) => text.toLowerCase().includes(word)).length;
  const matches = roles
    .map((role) => ({
      role,
      score: (byName.includes(role.name) ? 4 : 0) + 3 * hits(role.name) + hits(role.description),
    }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ role }) => ({ label: role.name, description: role.description }));
  const problem = `There is no role "${brief(name, 100)}".`;
  if (matches.length === 0) throw new Refusal(`${problem} ${listRoles(roles)}`);
  const rest = matches.slice(SUGGESTIONS);
  const lines = [`${problem} The closest:`, ...matches.slice(0, SUGGESTIONS).map((item) => describe(item, 200))];
  if (rest.length > 0) lines.push(listNames(rest, LISTING_BYTES, (count) => `${count} more: try a narrower keyword.`));
  throw new Refusal(lines.join("\n"));
}

/**
 * Fits a list into `cap` bytes: first by shortening descriptions, then by listing only names, and last by counting the
 * rest.
 */
function fitList(heading: string, items: Item[], cap: number, more: (count: number) => string): string {
  const fits = (text: string) => Buffer.byteLength(text) <= cap;
  if (items.length < cap / 4) {
    for (const length of [240, 120]) {
      const text = [heading, ...items.map((item) => describe(item, length))].join("\n");
      if (fits(text)) return text;
    }
  }
  let text = heading;
  let described = 0;
  // The first few keep their descriptions in any case, within a quarter of the room.
  for (const item of items) {
    const longer = `${text}\n${describe(item, 80)}`;
    const rest = items.slice(described + 1, described + 1 + cap).map(({ label }) => `${brief(label, 100)}, `);
    if (Buffer.byteLength(longer) > cap / 4 && !fits(`${longer}\nAlso: ${rest.join("")}`)) break;
    text = longer;
    described++;
  }
  if (described === items.length) return text;
  return `${text}\n${listNames(items.slice(described), cap - Buffer.byteLength(text) - 1, more, described ? "Also: " : "")}`;
}

function listNames(items: Item[], cap: number, more: (count: number) => string, start = "Also: "): string {
  const labels = items.map(({ label }) => brief(label, 100));
  const all = start + labels.join(", ");
  if (Buffer.byteLength(all) <= cap) return all;
  let text = start;
  for (const [index, label] of labels.entries()) {
    if (Buffer.byteLength(`${text}${label}, ${more(items.length)}`) > cap) return text + more(items.length - index);
    text += `${label}, `;
  }
  return text;
}

/** One line, so that no description can pose as another entry. */
function describe({ label, description }: Item, length: number): string {
  const [summary = ""] = description.split(/(?:Examples?:\s*)?(?:\\n)*<example>/, 1);
  return `- ${[brief(label, 100), brief(summary.replaceAll("\\n", " "), length)].filter(Boolean).join(": ")}`;
}
