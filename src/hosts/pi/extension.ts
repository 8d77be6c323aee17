/** What `pi install` loads. It makes Pi the root of a tree. */
import { messageOf } from "../../core/errors.ts";
import type { Context, Pi } from "./api.ts";
import { type Link, openLink } from "./link.ts";

export default function covey(pi: Pi): void {
  let link: Link | undefined;

  /** Tried again at each prompt, since Pi may start with no model. */
  async function open(context: Context): Promise<void> {
    if (link || !context.model) return;
    link = await openLink(pi, context).catch((error) => {
      throw new Error(`Covey can't start. ${messageOf(error)}`);
    });
    for (const tool of link.tools()) pi.registerTool(tool);
  }

  pi.on("session_start", (_event, context) => open(context));
  pi.on("before_agent_start", async (event, context) => {
    await open(context);
    return await link?.startRun(event);
  });
  pi.on("message_end", (event) => link?.hear(event));
  pi.on("context", () => link?.forwarder.confirm());
  pi.on("turn_end", (event) => link?.endStep(event));
  pi.on("agent_before_settle", (event) => link?.waitForChildren(event));
  pi.on("agent_settled", (event) => link?.endRun(event));
  pi.on("session_shutdown", async () => {
    const closing = link;
    link = undefined;
    await closing?.close();
  });
  pi.registerCommand("covey-stop", {
    description: "Stop all of Covey's agents and tasks",
    handler: async () => await link?.stop(),
  });
}
