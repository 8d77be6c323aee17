import type { Client } from "@modelcontextprotocol/client";
import { Refusal } from "../../core/errors.ts";

interface Subscription {
  listeners: Set<() => void>;
  /** Resolves to what ends it. */
  opened: Promise<() => Promise<unknown>>;
}

/** All who watch one resource share one subscription, since the server keeps only one for each. */
export function watcherOf(client: Client): (uri: string, onChange: () => void) => Promise<AsyncDisposable> {
  const subscriptions = new Map<string, Subscription>();
  client.setNotificationHandler("notifications/resources/updated", ({ params }) => {
    for (const listener of subscriptions.get(params.uri)?.listeners ?? []) listener();
  });

  return async (uri, onChange) => {
    const subscription = subscriptions.get(uri) ?? { listeners: new Set(), opened: subscribe(client, uri) };
    subscriptions.set(uri, subscription);
    const listener = () => onChange();
    subscription.listeners.add(listener);
    const end = await subscription.opened.catch((error) => {
      subscriptions.delete(uri);
      throw error;
    });
    return {
      async [Symbol.asyncDispose]() {
        if (!subscription.listeners.delete(listener) || subscription.listeners.size > 0) return;
        subscriptions.delete(uri);
        // A server that is gone has no subscription left to end.
        await end().catch(() => {});
      },
    };
  };
}

async function subscribe(client: Client, uri: string): Promise<() => Promise<unknown>> {
  if (!client.getServerCapabilities()?.resources?.subscribe) {
    throw new Refusal("This MCP server doesn't report changes to its resources.");
  }
  if (client.getProtocolEra() === "modern") {
    const stream = await client.listen({ resourceSubscriptions: [uri] });
    return () => stream.close();
  }
  await client.subscribeResource({ uri });
  return () => client.unsubscribeResource({ uri });
}
