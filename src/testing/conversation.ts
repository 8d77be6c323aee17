/** The smallest piece of a request that a provider checks or caches. */
export interface Block {
  kind: "definition" | "text" | "reasoning" | "call" | "result";
  /** For a call, its arguments; for a tool's definition, its JSON. */
  text: string;
  /** For a call or a result, the call's id; for reasoning, its signature. */
  id?: string;
  name?: string;
  failed?: boolean;
  /** Whatever identifies each image. */
  images?: string[];
  breakpoint?: boolean;
}

export interface Message {
  role: "user" | "assistant" | "tool";
  blocks: Block[];
}

/** What every wire format is decoded to. */
export interface Conversation {
  model: string;
  tools: Block[];
  system: Block[];
  messages: Message[];
  reasoning?: string;
  maxOutputTokens?: number;
  cacheKey?: string;
}

/** System text that comes in mid-history keeps its place there, so that the prefix before it stays the same. */
export function addSystem(conversation: Conversation, blocks: Block[]): void {
  if (conversation.messages.length === 0) conversation.system.push(...blocks);
  else conversation.messages.push({ role: "user", blocks });
}

export function joinText(blocks: Block[]): string {
  return blocks
    .filter(({ kind, text }) => text && (kind === "text" || kind === "result"))
    .map(({ text }) => text)
    .join("\n");
}

/** Folds the parts of a tool's output into one block. */
export function resultBlock(id: string, parts: Block[], failed?: boolean): Block {
  return { kind: "result", id, failed, text: joinText(parts), images: parts.flatMap(({ images }) => images ?? []) };
}

export function imageBlock(source: unknown): Block {
  return { kind: "text", text: "", images: [JSON.stringify(source)] };
}

export function definitionBlock(name: string, definition: object): Block {
  return { kind: "definition", name, text: JSON.stringify(definition) };
}

/** Adds to the last message if it has this role, and starts one otherwise. */
export function extendMessage({ messages }: Conversation, role: Message["role"], ...blocks: Block[]): void {
  const last = messages.at(-1);
  if (last?.role === role) last.blocks.push(...blocks);
  else messages.push({ role, blocks });
}
