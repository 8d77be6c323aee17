/** The process that gets killed. It starts the job or goes on with it, and prints each event's type. */
import { codingTools, openSession } from "../../src/index.ts";
import { sessionFolders } from "../../src/session/stored.ts";

await using session = await openSession({
  resume: sessionFolders()[0]?.id,
  tools: codingTools(),
  discover: false,
});
const isNew = session.agent("/root").status === "pending_init" && session.state.busy.size === 0;
session.subscribe(({ type }) => type === "delta" || console.log(type));
const { stop_reason } = await session.run(isNew ? "Do the job." : undefined);
process.exitCode = stop_reason === "done" ? 0 : 1;
