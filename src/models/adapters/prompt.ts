import type {
  LanguageModelV4CallOptions,
  LanguageModelV4FilePart,
  LanguageModelV4Message,
  SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import type { Message, ModelRequest } from "../../core/model.ts";

/** How many blocks before a breakpoint Anthropic searches for a cache entry. */
const LOOK_BACK = 20;
const BREAKPOINT = { cacheControl: { type: "ephemeral" } };
const TAKES_IMAGES_IN_RESULTS =
  /^(anthropic|google|openai\.responses|azure\.responses|amazon-bedrock|gateway)|\.anthropic\./;
const SEES_IMAGES = /claude|gemini|gpt-(4o|4\.1|[5-9])|vision|vl\b|llava/i;
const THINKS_BY_BUDGET = /^claude-(3-7|[a-z]+-4-([015]|2025))/;
const LEAST_THINKING = 1_024;
const THINKING_SHARE = { minimal: 0, low: 0.1, medium: 0.3, high: 0.5, xhigh: 0.7, max: 0.8 };

/** A request as the AI SDK takes it, with what this provider needs. The caller's messages are never changed. */
export function callOptions(
  request: ModelRequest,
  { provider, modelId, specificationVersion }: { provider: string; modelId: string; specificationVersion: string },
): LanguageModelV4CallOptions {
  const { system, tools, maxOutputTokens, reasoning, cacheKey } = request;
  const anthropic = provider.startsWith("anthropic");
  const cached = anthropic || (provider === "openrouter" && modelId.startsWith("anthropic/"));
  let prompt: LanguageModelV4Message[] = cached ? withBreakpoints(request) : [...request.messages];
  if (system)
    prompt.unshift({ role: "system", content: system, ...(cached && { providerOptions: { anthropic: BREAKPOINT } }) });
  // Specification v3 has another shape for files.
  const takesFiles = specificationVersion === "v4";
  if (!(takesFiles && TAKES_IMAGES_IN_RESULTS.test(provider)) && prompt.some(hasRichResult)) {
    prompt = prompt.flatMap((message) => withPlainResults(message, takesFiles && SEES_IMAGES.test(modelId)));
  }
  const options: LanguageModelV4CallOptions = { prompt, maxOutputTokens, reasoning };
  if (tools.length > 0) {
    options.tools = tools.map(({ name, description, inputSchema }) => ({
      type: "function",
      name,
      description,
      inputSchema,
      // The package asks for this only in a stream. Without it, long arguments come in one piece after a silence.
      ...(anthropic && { providerOptions: { anthropic: { eagerInputStreaming: true } } }),
    }));
  }
  if (provider === "openai.responses") {
    // OpenAI takes a key of 64 characters at most.
    options.providerOptions = { openai: { store: false, promptCacheKey: cacheKey.slice(-64) } };
  }
  if (provider === "scripted") options.providerOptions = { scripted: { promptCacheKey: cacheKey } };
  if (anthropic && reasoning && reasoning !== "none" && THINKS_BY_BUDGET.test(modelId)) {
    // The provider package would add the thinking on top of the cap, past what the budget has reserved.
    const budgetTokens = Math.max(LEAST_THINKING, Math.floor(maxOutputTokens * THINKING_SHARE[reasoning]));
    options.reasoning = undefined;
    if (maxOutputTokens >= 2 * LEAST_THINKING) {
      options.maxOutputTokens = maxOutputTokens - budgetTokens;
      options.providerOptions = { anthropic: { thinking: { type: "enabled", budgetTokens } } };
    }
  }
  return options;
}

/** Marks cache breakpoints. Anthropic allows four, and the system prompt takes one. */
function withBreakpoints({ messages, sharedMessages = 0 }: ModelRequest): Message[] {
  const lastReply = messages.findLastIndex((message) => message.role === "assistant");
  const newBlocks = messages.slice(lastReply).reduce((sum, message) => sum + message.content.length, 0);
  const ends = [messages.length, sharedMessages, newBlocks >= LOOK_BACK ? lastReply : 0];
  return messages.map((message, index) => {
    if (!ends.includes(index + 1)) return message;
    const anthropic = { ...message.providerOptions?.anthropic, ...BREAKPOINT };
    return { ...message, providerOptions: { ...message.providerOptions, anthropic } satisfies SharedV4ProviderOptions };
  });
}

function hasRichResult(message: LanguageModelV4Message): boolean {
  return message.role === "tool" && message.content.some((part) => "output" in part && part.output.type === "content");
}

/** Chat completions take only text as a tool's result, so images follow in a user message, or are named as missing. */
function withPlainResults(message: LanguageModelV4Message, seesImages: boolean): LanguageModelV4Message[] {
  if (message.role !== "tool") return [message];
  const images: LanguageModelV4FilePart[] = [];
  const content = message.content.map((part) => {
    if (part.type !== "tool-result" || part.output.type !== "content") return part;
    const lines = part.output.value.map((item) => {
      if (item.type === "text") return item.text;
      if (item.type !== "file" || !item.mediaType.startsWith("image") || !seesImages) {
        return `[${item.type === "file" ? item.mediaType : "Content"} left out: this model can't be shown it.]`;
      }
      return `[Image ${images.push(item)} follows the tool results.]`;
    });
    return { ...part, output: { type: "text" as const, value: lines.join("\n") } };
  });
  const results = { ...message, content };
  return images.length === 0 ? [results] : [results, { role: "user", content: images }];
}
