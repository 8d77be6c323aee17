import type { Tool } from "../core/tool.ts";
import type { SpawnExtension } from "../tools/collaboration/spawn-agent.ts";
import type { Runtime } from "./runtime.ts";

export class Workflows {
  readonly runtime: Runtime;

  constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  tools(): Tool[] {
    return [];
  }

  spawnExtensions(): SpawnExtension[] {
    return [];
  }
}
