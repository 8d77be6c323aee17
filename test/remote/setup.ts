import { bundleWorkflow } from "../../src/extensions/remote/worker.ts";
import { startTemporal } from "./server.ts";

/** One server for all tests, each of which has a task queue of its own. */
export default async function setup({ provide }) {
  const [server, { code }] = await Promise.all([startTemporal(), bundleWorkflow()]);
  provide("temporal", server.address);
  provide("workflowCode", code);
  return server[Symbol.asyncDispose];
}
