import type { Client } from "@modelcontextprotocol/client";
import { Refusal } from "../../core/errors.ts";

/** Called when the resource may have changed. After `isLast`, the server reports no more. */
export type OnChange = (isLast: boolean) => void;

interface Subscription {
  listeners: Set<OnChange>;
  /** Resolves with the function that unsubscribes. */
  opened: Promise<() => Promise<unknown>>;
}

/** All who watch one resource share one subscription, since the server keeps only one for each. */
export function watcherOf(client: Client): (uri: string, onChange: OnChange) => Promise<AsyncDisposable> {
  const subscriptions = new Map<string, Subscription>();
  function notify(uris: string[], isLast: boolean): void {
    for (const uri of uris) for (const listener of subscriptions.get(uri)?.listeners ?? []) listener(isLast);
  }
  client.setNotificationHandler("notifications/resources/updated", ({ params }) => notify([params.uri], false));
  client.onclose = () => notify([...subscriptions.keys()], true);
  // An HTTP transport never closes by itself. It reports a broken stream and reconnects, perhaps having missed a change.
  client.onerror = () => notify([...subscriptions.keys()], false);

  return async (uri, onChange) => {
    const subscription = subscriptions.get(uri) ?? {
      listeners: new Set(),
      opened: subscribe(client, uri, () => notify([uri], true)),
    };
    subscriptions.set(uri, subscription);
    const listener: OnChange = (isLast) => onChange(isLast);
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

async function subscribe(client: Client, uri: string, onLost: () => void): Promise<() => Promise<unknown>> {
  if (!client.getServerCapabilities()?.resources?.subscribe) {
    throw new Refusal("This MCP server doesn't report changes to its resources.");
  }
  if (client.getProtocolEra() === "modern") {
    const stream = await client.listen({ resourceSubscriptions: [uri] });
    void stream.closed.then((how) => how === "local" || onLost());
    return () => stream.close();
  }
  await client.subscribeResource({ uri });
  return () => client.unsubscribeResource({ uri });
}
