import { redact } from "../../core/text.ts";

/** Passes bytes on without the secrets in them, wherever the chunks were cut. `end` passes on what was held back. */
export function redacting(secrets: readonly string[], write: (bytes: Buffer) => void) {
  const longest = Math.max(0, ...secrets.map(({ length }) => length));
  let held = "";
  return {
    write(bytes: Buffer): void {
      if (longest === 0) {
        write(bytes);
        return;
      }
      const text = redact(held + bytes.toString("latin1"), secrets);
      let safe = Math.max(0, text.length - longest);
      while (!secrets.some((each) => each.startsWith(text.slice(safe)))) safe++;
      held = text.slice(safe);
      write(Buffer.from(text.slice(0, safe), "latin1"));
    },
    end: () => write(Buffer.from(held, "latin1")),
  };
}
