import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { Refusal } from "../../src/core/errors.ts";
import { createPolicy } from "../../src/workspace/policy/policy.ts";

/** A workspace in a scratch folder, beside a folder `outside`. */
export function scratch(files = {}) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), "covey-files-")));
  onTestFinished(() => rmSync(base, { recursive: true, force: true }));
  const root = join(base, "work");
  const outside = join(base, "outside");
  for (const folder of [root, outside]) mkdirSync(folder);
  const at = (path) => join(root, path);
  const put = (path, content) => {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), content);
  };
  for (const [path, content] of Object.entries(files)) put(path, content);
  return {
    root,
    outside,
    workspace: { root, readable: [], writable: [] },
    at,
    put,
    get: (path, encoding = "utf8") => readFileSync(at(path), encoding),
    link: (path, target) => symlinkSync(target, at(path)),
  };
}

/** Calls tools as the loop does: parse, access, the policy, run. `asked` lists the questions. */
export function agentIn({ workspace }, { allow = [], deny = [], approves = false, signal, env = {} } = {}) {
  const policy = createPolicy({ allow, deny, sandboxed: async () => true });
  const views = new Map();
  const asked = [];
  async function call(tool, raw) {
    const context = {
      workspace,
      shell: { env },
      signal: signal ?? new AbortController().signal,
      seen: (path) => views.get(path),
      saw: ({ path, version }) => views.set(path, version),
      async authorize(access) {
        const ruling = await policy.rule(tool.name, access, { mode: "workspace", workspace, granted: [] });
        if (ruling.verdict === "ask") asked.push(...ruling.rules);
        if (ruling.verdict === "deny" || (ruling.verdict === "ask" && !approves)) throw new Refusal(ruling.reason);
      },
    };
    const input = tool.parse(raw);
    await context.authorize(await tool.access(input, context));
    return await tool.run(input, context);
  }
  return Object.assign(call, { asked });
}
