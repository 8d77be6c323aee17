/** The demo's scripted model. Its plan is fixed; names, file contents and verdicts come from real tool results. */
import { setTimeout } from "node:timers/promises";
import { abortable } from "../../core/abort.ts";
import { ROOT } from "../../core/paths.ts";
import { withoutNumbers } from "../../extensions/coding/files/numbers.ts";
import { byAgent, call, type Move, type Script, type ScriptRequest } from "../../testing/script.ts";
import { resolved, withTypes } from "./rewrite.ts";

export const TASK = "Port this project to TypeScript, one child for each module.";
export const CHECK = "node --test";
const INDEX = "src/index.js";
/** This module's child answers after its siblings have merged, so the conflict is always its own. */
const LATE = "tax";
/** Long enough for a person to follow the progress. */
const PAUSE_MS = 150;

export function demoScript(): Script {
  const spawned = Promise.withResolvers<void>();
  const othersMerged = Promise.withResolvers<void>();

  const root: Script[] = [
    () => [call("read", { path: INDEX })],
    ({ last }) => [...last.matchAll(/"\.\/(\w+)\.js"/g)].map(([, name = ""]) => spawnFor(name)),
    ({ last }) => {
      spawned.resolve();
      const children = [...last.matchAll(/Started \/root\/(\w+)/g)].map(([, name]) => name);
      return [call("wait_agent", { targets: children.filter((name) => name !== LATE) })];
    },
    () => {
      othersMerged.resolve();
      return [call("wait_agent", { targets: [LATE] })];
    },
    () => [
      call("bash", { command: `mv ${INDEX} src/index.ts` }),
      call("edit", { path: "package.json", old_text: INDEX, new_text: "src/index.ts" }),
      call("bash", { command: CHECK }),
    ],
    summary,
  ];

  const child: Script = async (request) => {
    const { agent, step, last, signal } = request;
    const name = agent.slice(`${ROOT}/`.length);
    if (step === 0) return [call("read", { path: `src/${name}.js` })];
    if (step === 1) return port(name, withoutNumbers(last));
    if (step === 2) {
      await abortable((name === LATE ? othersMerged : spawned).promise, signal);
      return `Ported src/${name}.js to src/${name}.ts.`;
    }
    const conflicted = /conflicts with changes made meanwhile in: (\S+)\./.exec(last)?.[1];
    if (conflicted) return [call("read", { path: conflicted })];
    if (last.includes("<<<<<<<")) return [call("write", { path: INDEX, content: resolved(withoutNumbers(last)) })];
    if (last.startsWith("Replaced")) return `Resolved a conflict in ${INDEX} by keeping both ports.`;
    return giveUp(last);
  };

  const script = byAgent({ [ROOT]: root, "*": child });
  return async (request) => {
    await setTimeout(PAUSE_MS, undefined, { signal: request.signal });
    const failure = failureIn(request);
    if (!failure) return await script(request);
    // Nobody may be left waiting for a step that won't come.
    if (request.agent === ROOT) for (const { resolve } of [spawned, othersMerged]) resolve();
    return giveUp(failure);
  };
}

function spawnFor(name: string) {
  const message = `Port src/${name}.js to TypeScript, and update its line in ${INDEX}.`;
  return call("spawn_agent", { task_name: name, message, isolation: "worktree", merge: true, check: CHECK });
}

function port(name: string, source: string): Move {
  return [
    call("write", { path: `src/${name}.ts`, content: withTypes(source) }),
    call("edit", { path: INDEX, old_text: `./${name}.js`, new_text: `./${name}.ts` }),
    call("bash", { command: `rm src/${name}.js` }),
  ];
}

function summary({ text, last }: ScriptRequest): Move {
  const reports = [...text.matchAll(/<task-notification agent="(.+?)".* merged="true".*>\n([^<]+)\n/g)]
    .map(([, agent, report = ""]) => `  ${agent}: ${report.replace(/\s+/g, " ")}`)
    .sort();
  const count = (what: string) => new RegExp(`^\\S ${what} (\\d+)$`, "m").exec(last)?.[1];
  const verdict = `\`${CHECK}\` passes ${count("pass")} of ${count("tests")} tests.`;
  return [`The project is now in TypeScript, merged from ${reports.length} worktrees.`, ...reports, verdict].join("\n");
}

/** A tool call or a child that failed since the last step. */
function failureIn({ messages, last }: ScriptRequest): string | undefined {
  const failed = messages.flatMap(({ results }) => results).find((result) => result.failed);
  return failed?.text ?? (/<task-notification .*stop_reason="(?!done)/.test(last) ? last : undefined);
}

/** An answer would count as success, so the script fails as a provider would. */
function giveUp(cause: string): Move {
  return { error: { status: 400, message: `The demo's script can't go on after this: ${cause}` } };
}
