import type { IncomingMessage } from "node:http";
import { createParser } from "eventsource-parser";
import type { AdapterCall } from "../adapter.ts";
import { NoStream } from "../faults.ts";

const LONGEST_EVENT = 64 * 1024 * 1024;

/** Assembles a stream's events into the response that the server would have sent without streaming. */
export interface Assembler<Event = never> {
  /** Throws if the event is an error. */
  add(event: Event): void;
  /** The stream said `[DONE]`. */
  done?(): void;
  assemble(): object;
}

export function readEvents(response: IncomingMessage, call: AdapterCall, assembler: Assembler): Promise<void> {
  let hasEvents = false;
  const parser = createParser({
    maxBufferSize: LONGEST_EVENT,
    onEvent({ event, data }) {
      call.signal.throwIfAborted();
      hasEvents = true;
      if (event === "ping" || event === "keepalive") return call.onPing();
      call.onActivity();
      if (data === "[DONE]") assembler.done?.();
      else if (data) assembler.add(JSON.parse(data) as never);
    },
    onError(error) {
      // llama.cpp has sent errors in a field of their own.
      if (error.field === "error") throw JSON.parse(error.value ?? "");
      if (error.type === "max-buffer-size-exceeded") throw error;
    },
  });
  return new Promise((resolve, reject) => {
    const feed = (text: string) => {
      try {
        parser.feed(text);
      } catch (error) {
        reject(error);
        response.destroy();
      }
    };
    response.setEncoding("utf8").on("error", reject).on("data", feed);
    response.on("end", () => {
      // A last event may lack its blank line.
      feed("\n\n");
      if (hasEvents || !response.headers["content-type"]?.includes("html")) resolve();
      else reject(new NoStream("the server sent a web page, so check --base-url"));
    });
  });
}
