import { Refusal } from "../../../core/errors.ts";
import type { CommandOptions, CommandResult } from "../../../core/shell.ts";
import type { Execution } from "../execute.ts";

export interface Sandbox extends AsyncDisposable {
  run(command: string, execution: Execution, options: CommandOptions): Promise<CommandResult>;
}

export async function openSandbox(_options: object): Promise<Sandbox> {
  throw new Refusal("This build has no sandbox.");
}
