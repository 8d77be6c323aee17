import type { Fact } from "./facts.ts";

/** The detector knows vendors' formats. These are the secrets that have none. */
const SUSPECT = [
  // "The token is missing" and "unexpected token: x" give nothing away.
  /(?<!unexpected )(?:secret|token|passw(?:or)?d|passphrase|pwd|(?:api|access|private|licen[cs]e|signing).?key|credential)s?["'`]?(?:\s*[=:]\s*| (?:(?:for|of|to) .{1,40} )?(?:is|was) | (?=["'`]\w|[a-z]*\d))(?!(?:not|missing|required|unset|invalid|in|read|kept|stored|set)\b)["'`]?[^\s"'$<]/i,
  /(?:\b|_)(?:key|pass|pw|pin|auth|authorization|cookie|salt|sig|signature|dsn)["']?(?:=|: ?(?!\d+\b))["']?[^\s"'$<]|\b[A-Z_]*(?:SECRET|TOKEN|PASSWORD)[A-Z_]*=["']?[^\s"'$<]/i,
  /--(?:[\w-]*(?:secret|token|pass|passw(?:or)?d|key|auth)|user) +[^\s$-]|\s-u ?\S+:\S|\b(?:mysql\w*|mariadb|mongo\w*|sqlcmd|sshpass|login|redis-cli|(?:un)?zip)\b.* -[pa] ?\S/i,
  /\b(?:bearer|basic) +(?=\S*[\d=])[\w+/=.-]{8}|\bbearer +\S{16}|:\/\/(?!git@)[^\s/]+@|\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b[sr]k[-_][\w-]{12}/i,
  /(?=[A-Za-z\d+]*\d)(?=[A-Za-z\d+]*[A-Za-z])[A-Za-z\d+]{20}/,
  // The detector would obey this as a comment that switches it off.
  /secretlint-|\[redacted\]/,
];

/** Returns a filter. A fact with a secret is dropped whole, since what is left of it could mislead. */
export async function secretFilter(facts: Fact[]): Promise<(fact: Fact) => boolean> {
  const lineOf = ({ text, key }: Fact) => text ?? key;
  const lines = [...new Set(facts.map(lineOf))].filter((line) => !SUSPECT.some((pattern) => pattern.test(line)));
  const clean = new Set(lines);
  if (lines.length > 0) {
    const [{ lintSource }, { creator }] = await Promise.all([
      import("@secretlint/core"),
      import("@secretlint/secretlint-rule-preset-recommend"),
    ]);
    const source = { content: lines.join("\n"), filePath: "memory.md", contentType: "text" } as const;
    const config = { rules: [{ id: creator.meta.id, rule: creator }] };
    const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } });
    for (const { loc } of messages)
      for (const line of lines.slice(loc.start.line - 1, loc.end.line)) clean.delete(line);
  }
  return (fact) => clean.has(lineOf(fact));
}
