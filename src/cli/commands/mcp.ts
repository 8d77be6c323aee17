/** `covey mcp`. Stdin and stdout are the protocol's, so all else goes to stderr. */

import { serveMcp } from "../../hosts/mcp/serve.ts";
import { codingTools } from "../../index.ts";
import { type RunFlags, sessionOptions } from "../flags.ts";
import { tell, tellWarning } from "../output.ts";

export async function mcp({ resume, ...flags }: RunFlags & { resume?: string }): Promise<void> {
  const ending = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => ending.abort());
  await serveMcp({ ...sessionOptions(flags), resume, tools: codingTools() }, ending.signal, ({ session }) => {
    session.warnings.forEach(tellWarning);
    tell(`Serving session ${session.id} over MCP on stdio.`, "dim");
  });
}
