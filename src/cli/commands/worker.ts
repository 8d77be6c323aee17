import { importSdk } from "../../extensions/remote/connection.ts";
import { startWorker } from "../../extensions/remote/start-worker.ts";
import { codingTools } from "../../index.ts";
import { EXIT } from "../exit.ts";
import { type RunFlags, sessionOptions } from "../flags.ts";
import { tell, tellWarning } from "../output.ts";

export async function worker(flags: RunFlags): Promise<void> {
  // Temporal's bundler uses old calls of Node's, which a user can do nothing about.
  process.noDeprecation = true;
  const options = sessionOptions(flags);
  const { DefaultLogger, Runtime } = await importSdk(import("@temporalio/worker"));
  const logger = new DefaultLogger("WARN", ({ message, meta }) => {
    // The worker's own queue is for steps alone.
    if (!message.startsWith("No workflows registered")) tellWarning([message, meta?.error].filter(Boolean).join(": "));
  });
  Runtime.install({
    logger,
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: { core: "ERROR" }, forward: {} } },
  });

  const { description, warnings, drain, stopped } = await startWorker({ ...options, tools: codingTools() });
  let isDraining = false;
  const onSignal = () => {
    if (isDraining) process.exit(EXIT.interrupted);
    isDraining = true;
    tell("Finishing the steps at work. A second signal exits at once.", "dim");
    drain();
  };
  process.on("SIGTERM", onSignal).on("SIGINT", onSignal);
  warnings.forEach(tellWarning);
  tell(`Serving ${description}.`);
  await stopped;
}
