import { hash } from "node:crypto";
import type { Block, Conversation } from "./conversation.ts";
import { blockTokens, countTokens } from "./tokens.ts";

/** A request from its start up to some point. */
export interface Prefix {
  digest: string;
  tokens: number;
  /** The block that ends here, if one does. */
  block?: Block;
}

export const EMPTY_PREFIX: Prefix = { digest: "", tokens: 0 };

function digestOf(text: string): string {
  return hash("sha1", text, "base64");
}

/** One prefix for each block, and for each `stride` characters within one. Digests are chained, so the time is linear. */
export function prefixesOf({ tools, system, messages }: Conversation, stride: number): Prefix[] {
  const prefixes: Prefix[] = [];
  let { digest, tokens } = EMPTY_PREFIX;
  for (const { role, blocks } of [{ role: "system", blocks: [...tools, ...system] }, ...messages]) {
    for (const block of blocks) {
      const { kind, id = "", name = "", text, images = [] } = block;
      digest += `${role} ${kind} ${id} ${name} ${images}\n`;
      let at = 0;
      for (let within = tokens; at + stride < text.length; at += stride) {
        const piece = text.slice(at, at + stride);
        digest = digestOf(digest + piece);
        within += countTokens(piece);
        prefixes.push({ digest, tokens: within });
      }
      digest = digestOf(digest + text.slice(at));
      tokens += blockTokens(block);
      prefixes.push({ digest, tokens, block });
    }
  }
  return prefixes;
}

/**
 * A signature that ties reasoning to all that came before it. It uses no secret, so it stays valid across a restart.
 */
export function sign(before: Prefix, reasoning: string): string {
  return digestOf(before.digest + reasoning);
}
