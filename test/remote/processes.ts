/** The built command as processes, each with a cleared environment and folders of its own. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const COVEY = join(import.meta.dirname, "../../bin/covey.js");

/** `variables` go to every process. Disposing it kills those that are left. */
export function fleet(variables) {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "covey-fleet-")));
  const started = [];

  function machine() {
    const cwd = mkdtempSync(join(top, "work-"));
    const user = mkdtempSync(join(top, "user-"));
    return { cwd, env: { PATH: process.env.PATH, HOME: user, COVEY_HOME: join(user, "data"), ...variables } };
  }

  function covey({ cwd, env, program = COVEY }, ...args) {
    const child = spawn(process.execPath, [program, ...args], {
      cwd,
      env: { ...env, ...variables },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) child[name].on("data", (text) => (output[name] += text));
    const ended = once(child, "close").then(([code]) => ({ code, ...output }));
    const kill = (signal = "SIGKILL") => {
      child.kill(signal);
      return ended;
    };
    started.push(kill);
    return { child, output, ended, kill };
  }

  /** Resolves once it polls. */
  async function worker(...flags) {
    const running = covey(machine(), "worker", ...flags);
    while (!running.output.stderr.includes("Serving")) {
      const said = await Promise.race([once(running.child.stderr, "data"), running.ended]);
      if ("code" in said) throw new Error(`The worker ended: ${said.stderr}`);
    }
    return running;
  }

  async function dispose() {
    await Promise.all(started.map((kill) => kill()));
    rmSync(top, { recursive: true, force: true });
  }
  return { machine, covey, worker, [Symbol.asyncDispose]: dispose };
}
