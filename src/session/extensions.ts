/** The list of extensions. The kernel asks them in this order, and they close in the reverse. */
import type { Setup } from "../config/setup.ts";
import type { Extension } from "../core/extension.ts";
import type { Resources } from "../core/resources.ts";
import { coding } from "../extensions/coding/index.ts";
import { connectMcp } from "../extensions/mcp/connect.ts";
import { mcp } from "../extensions/mcp/index.ts";
import { memory } from "../extensions/memory/index.ts";
import { programs } from "../extensions/programs/index.ts";
import { remote } from "../extensions/remote/index.ts";
import { teams } from "../extensions/teams/index.ts";
import { loadTracing, tracing } from "../extensions/tracing/index.ts";
import { workflows } from "../extensions/workflows/index.ts";
import { worktrees } from "../extensions/worktrees/index.ts";
import type { KernelExtension } from "../tree/extensions.ts";
import { guarded } from "../tree/intercept.ts";
import type { createKernel } from "../tree/kernel.ts";
import { kernelTools } from "../tree/tools/index.ts";
import type { Tree } from "../tree/tree.ts";

export type BuiltIn = ReturnType<Awaited<ReturnType<typeof prepareExtensions>>>;

/** What is slow comes first, before the session is on disk. The result adds all extensions to a kernel. */
export async function prepareExtensions(setup: Setup, held: Resources) {
  const servers = held.use(await connectMcp(setup.servers, setup));
  const otel = await loadTracing();
  return (kernel: ReturnType<typeof createKernel>) => {
    const isolation = worktrees(kernel);
    const builtIn = {
      coding,
      worktrees: isolation,
      teams: teams(kernel, isolation),
      workflows: workflows(kernel),
      memory: memory(kernel),
      mcp: mcp(kernel, servers),
      programs: programs(kernel),
      remote: remote(kernel, isolation),
      tracing: tracing(kernel, otel),
    };
    const { tree, toolbox } = kernel;
    const all: KernelExtension[] = [...Object.values(builtIn), ...setup.extensions.map((each) => adopt(tree, each))];
    tree.extensions.add(...all);
    for (const extension of all) held.defer(async () => void (await extension.close?.()));
    for (const kind of setup.taskKinds) tree.tasks.register(kind);
    toolbox.fill(setup.tools, [...kernelTools(kernel), ...all.flatMap(({ tools }) => tools ?? [])]);
    return builtIn;
  };
}

/** A user's extension gets only the public hooks. Those that decide nothing can fail with no more than a warning. */
function adopt(tree: Tree, extension: Extension): KernelExtension {
  const { name, timeoutMs, instructions, onEvent, close } = extension;
  const attempt = (work: () => unknown) =>
    guarded(tree, extension, new AbortController().signal, async () => await work()).catch((error) =>
      process.emitWarning(error.message),
    );
  if (onEvent) tree.feed.on("event", (event) => tree.track(attempt(() => extension.onEvent?.(structuredClone(event)))));
  return {
    name,
    timeoutMs,
    instructions,
    beforeToolCall: extension.beforeToolCall?.bind(extension),
    afterToolCall: extension.afterToolCall?.bind(extension),
    beforeSpawn: extension.beforeSpawn?.bind(extension),
    beforeResult: extension.beforeResult?.bind(extension),
    close: close && (() => attempt(() => extension.close?.())),
  };
}
