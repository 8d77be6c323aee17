/** The other command lines, from test/interop, and the fan-out in the words of each one's tools. */
import { globSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../src/testing/script.ts";
import { MODULES, offline } from "../../test/interop/programs.ts";
import type { Wording } from "../jobs.ts";
import type { Contestant } from "../race.ts";
import { command } from "./index.ts";

export interface CommandLine {
  /** With `count`, it may run that many children at once. */
  start(count?: number): Contestant;
  wording?: Wording;
}

const covey: CommandLine = {
  start: (count) => command("run", "Start.", ...(count ? ["--max-running", `${count}`] : [])),
};

const codex: CommandLine = {
  start:
    (count) =>
    (url, _job, { home }) => {
      // The binary itself, which spares it the Node process that npm's launcher adds.
      const [binary = "codex"] = globSync(join(MODULES, "@openai/codex-*/vendor/*/bin/codex"));
      const settings = count
        ? ["features.multi_agent_v2=true", `agents.max_concurrent_threads_per_session=${count + 1}`]
        : [];
      const flags = [
        "--skip-git-repo-check",
        "--sandbox",
        "danger-full-access",
        ...settings.flatMap((each) => ["-c", each]),
      ];
      return { command: [binary, "exec", ...flags, "Start."], env: offline(home, url) };
    },
  wording: {
    read: (path) => call("exec_command", { cmd: `cat ${path}`, login: false }),
    spawn: (jobs) =>
      jobs.map((message, n) =>
        call("collaboration.spawn_agent", { task_name: `job_${n}`, message, fork_turns: "none" }),
      ),
    wait: [call("collaboration.wait_agent")],
  },
};

const pi: CommandLine = {
  start:
    (count) =>
    (url, _job, { home }) => {
      const settings = join(home, ".pi/agent/extensions/subagent");
      mkdirSync(settings, { recursive: true });
      writeFileSync(join(settings, "config.json"), JSON.stringify({ globalConcurrencyLimit: count }));
      const extension = count ? ["-e", join(MODULES, "pi-subagents")] : [];
      return { command: ["pi", "--model", "mock/m", ...extension, "-p", "Start."], env: offline(home, url) };
    },
  wording: {
    // One script starts all children, and `async: false` keeps each in Pi's process.
    spawn(tasks) {
      const jobs = tasks.map((task, n) => ({ key: `k${n}`, agent: "delegate", task, async: false }));
      const script = `return (await runs.all(${JSON.stringify(jobs)})).map(({ output }) => output);`;
      return {
        text: `\`\`\`js workflow\n${script}\n\`\`\``,
        calls: [call("subagent", { workflow: true, async: false })],
      };
    },
  },
};

const opencode: CommandLine = {
  // Without a title it would ask the model for one.
  start:
    () =>
    (url, _job, { home }) => ({ command: ["opencode", "run", "--title", "Bench", "Start."], env: offline(home, url) }),
  wording: {
    read: (filePath) => call("read", { filePath }),
    spawn: (jobs) => jobs.map((prompt) => call("task", { description: prompt, prompt, subagent_type: "general" })),
  },
};

export const COMMAND_LINES: Record<string, CommandLine> = { covey, Codex: codex, Pi: pi, opencode };
