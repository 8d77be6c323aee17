/** Events as OpenTelemetry spans, under the GenAI conventions. No span holds a prompt, an answer or a tool's arguments. */

import type * as Otel from "@opentelemetry/api";
import type { KernelExtension } from "../../tree/extensions.ts";
import type { Uses } from "../../tree/kernel.ts";
import { TREE } from "../../tree/until.ts";
import { Spans } from "./spans.ts";

/** Every copy of the API keeps a registered SDK here, so looking here saves importing the API. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");

/** Undefined unless the host has set up an SDK. */
export async function loadTracing(): Promise<typeof Otel | undefined> {
  return Reflect.get(globalThis, REGISTRY)?.trace && (await import("@opentelemetry/api"));
}

export function tracing({ tree }: Uses<"tree">, otel?: typeof Otel): KernelExtension {
  if (otel) {
    const spans = new Spans(otel, tree);
    // Before the commit, while the span of whoever caused the event is still the active one.
    tree.feed.on("recorded", (event) => spans.fold(event));
    tree.changes.on(TREE, () => tree.isQuiet && spans.endAll());
    tree.signal.addEventListener("abort", () => spans.endAll());
  }
  return { name: "tracing" };
}
