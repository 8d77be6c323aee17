/** Agents that do the jobs they have heard of. Each move follows from the history alone, so it survives a kill. */
import { call } from "../../src/testing/index.ts";

export const scriptOf =
  ({ jobs, fixers }) =>
  ({ agent, messages, last }) => {
    const mail = messages.filter(({ role }) => role === "user").map(({ text }) => text);
    const heard = mail.join().match(/JOB\(\d+\)/g) ?? [];
    // The root is also told of the jobs that the host gives its children.
    const moves = (agent === "/root" ? heard.slice(0, 1) : heard).flatMap((job) => jobs.get(job));
    const name = /M_([a-z_]+)_\d/.exec(moves.map(({ input }) => input.command).join())?.[1];
    if (name && last.includes("remove every conflict marker")) return [bash(resolution(name))];
    if (fixers.includes(name) && last.includes("Fix the cause")) return [bash(`rm -f broken-${name}`)];
    const made = new Set(messages.flatMap(({ calls }) => calls).map(keyOf));
    const move = moves.find((each) => !made.has(keyOf(each)));
    return move ? [move] : "Done.";
  };

const bash = (command) => call("bash", { command });
const keyOf = ({ name, input }) => [name, input.command, input.task_name, input.target, input.targets].join();

/** Keeps the parent's lines and the agent's own, so that nothing which the parent has taken out comes back. */
function resolution(name) {
  const program = `/^<<<<<<</ {own = 1; next} /^=======/ {own = 0; next} /^>>>>>>>/ || (own && !/^M_${name}_/) {next} !seen[$0]++`;
  return `lines=$(awk '${program}' shared.txt) && echo "$lines" > shared.txt`;
}
