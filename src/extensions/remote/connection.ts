/** Reaching Temporal, with a clear message for each way in which that fails. */
import type { Client } from "@temporalio/client";
import type { ClientConnectConfig } from "@temporalio/envconfig";
import type { Setup } from "../../config/setup.ts";
import { messageOf, Refusal } from "../../core/errors.ts";

const INSTALL = "npm install @temporalio/client @temporalio/worker @temporalio/envconfig";
const CALL_TIMEOUT_MS = 10_000;
/** A worker's poll lasts a minute at most, and Temporal lists it for five. */
const LONGEST_POLL_MS = 70_000;
const WORKFLOW_TASKS = 1;
const DEADLINE_EXCEEDED = 4;

export interface Target extends ClientConnectConfig {
  address: string;
  namespace: string;
  taskQueue: string;
}

export async function importSdk<Module>(loading: Promise<Module>): Promise<Module> {
  try {
    return await loading;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new Refusal(
      `Remote agents need Temporal's SDK. Install it beside Covey, with -g if that is global: ${INSTALL}`,
    );
  }
}

/** All but the address comes from Temporal's own variables and profiles. */
export async function targetOf({ settings, env, temporalKey }: Setup): Promise<Target> {
  const address = settings.temporal ?? "";
  const { loadClientConnectConfig } = await importSdk(import("@temporalio/envconfig"));
  const variables = temporalKey ? { ...env, TEMPORAL_API_KEY: temporalKey } : env;
  const config = loadClientConnectConfig({ overrideEnvVars: variables as Record<string, string> });
  return {
    address,
    connectionOptions: { ...config.connectionOptions, address },
    namespace: config.namespace ?? "default",
    taskQueue: env.TEMPORAL_TASK_QUEUE || "covey",
  };
}

export async function connect({ connectionOptions, namespace }: Target): Promise<Client> {
  const { Client, Connection } = await importSdk(import("@temporalio/client"));
  const { address, apiKey, tls, metadata } = connectionOptions;
  const channelArgs = {
    // gRPC would otherwise wait up to two minutes before it looks for a restarted server.
    "grpc.max_reconnect_backoff_ms": 1000,
    // A page of history is counted in events, whatever their size.
    "grpc.max_receive_message_length": -1,
  };
  return new Client({ namespace, connection: Connection.lazy({ address, apiKey, tls, metadata, channelArgs }) });
}

/** Throws a `Refusal` if the server can't be asked. */
export async function hasWorker(client: Client, { address, namespace, taskQueue }: Target): Promise<boolean> {
  const request = { namespace, taskQueue: { name: taskQueue }, taskQueueType: WORKFLOW_TASKS };
  try {
    const { pollers } = await withTimeout(client, () => client.workflowService.describeTaskQueue(request));
    return pollers.some(({ lastAccessTime: last }) => Date.now() - Number(last?.seconds) * 1000 < LONGEST_POLL_MS);
  } catch (error) {
    const { code, details = messageOf(error) } = error as { code?: number; details?: string };
    // gRPC's own message describes only its last retry.
    const reason = code === DEADLINE_EXCEEDED ? "it doesn't answer" : details;
    throw new Refusal(
      `Can't use the Temporal server at ${address}: ${reason.replace(/\.? *(Resolution note.*)?$/, "")}.`,
    );
  }
}

export function withTimeout<T>(client: Client, call: () => Promise<T>): Promise<T> {
  return client.withDeadline(Date.now() + CALL_TIMEOUT_MS, call);
}
