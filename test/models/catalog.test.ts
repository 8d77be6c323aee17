import { expect, test } from "vitest";
import { Refusal } from "../../src/core/errors.ts";
import { noUsage } from "../../src/core/usage.ts";
import { defaultModel, qualifyModel } from "../../src/models/catalog.ts";
import { ask, OK, open, serve } from "./fixtures.ts";

test.each([
  ["acme/x", undefined, {}, /anthropic, openai, google, deepseek, openrouter, ollama, compatible/],
  ["constructor/x", undefined, {}, /Unknown model/],
  ["anthropic/", undefined, {}, /PROVIDER\/ID/],
  ["openai/gpt-5", undefined, { env: { OPENAI_API_KEY: " " } }, /Set OPENAI_API_KEY/],
  ["openai/gpt-5", undefined, { env: { OPENAI_API_KEY: "a\nb" } }, /OPENAI_API_KEY holds/],
  ["compatible/x", undefined, {}, /--base-url/],
  ["compatible/x", "localhost:8080", {}, /http or https/],
  ["compatible/x", "http://me:secret@localhost", {}, /no login/],
  ["ollama/x", undefined, { contextWindow: 32 }, /context window/],
  [{ modelId: "x" }, undefined, {}, /AI SDK language model/],
])("refuses %j at %s with %j", (spec, baseUrl, options, message) => {
  expect(() => open(spec, baseUrl, options)).toThrow(Refusal);
  expect(() => open(spec, baseUrl, options)).toThrow(message);
});

test("the first key found picks the default model", () => {
  expect(defaultModel({ ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "a", GEMINI_API_KEY: "b" })).toMatch(/^openai\//);
  expect(() => defaultModel({ COVEY_API_KEY: "a" })).toThrow(/ANTHROPIC_API_KEY, OPENAI_API_KEY/);
});

test("every default model and alias has a price", async () => {
  const keys = ["ANTHROPIC", "OPENAI", "GEMINI", "DEEPSEEK", "OPENROUTER"];
  for (const spec of [...keys.map((key) => defaultModel({ [`${key}_API_KEY`]: "a" })), "sonnet", "opus", "haiku"]) {
    expect(await open(spec).price({ ...noUsage(), input_tokens: 1000 }), spec).toBeGreaterThan(0);
  }
  expect(await open("openai/unheard-of").price(noUsage())).toBeUndefined();
  expect(open("ollama/gpt-5").price).toBeUndefined();
});

test("qualifies aliases and bare ids, and leaves other names alone", () => {
  expect(qualifyModel("Opus")).toMatch(/^anthropic\/claude-opus/);
  expect(["gpt-5", "o3", "gemini-2.5-pro", "ollama/Qwen3", "inherit"].map(qualifyModel)).toEqual([
    "openai/gpt-5",
    "openai/o3",
    "google/gemini-2.5-pro",
    "ollama/Qwen3",
    "inherit",
  ]);
});

test.each([
  ["anthropic/claude-sonnet-4-20250514", {}, 200_000, 32_000],
  ["openrouter/anthropic/claude-opus-4.6", {}, 1_000_000, 32_000],
  ["openai/gpt-5.4-mini", {}, 272_000, 32_000],
  ["openai/unheard-of", {}, 128_000, 8_192],
  ["openai/gpt-5", { contextWindow: 8_000 }, 8_000, 2_000],
  ["ollama/qwen3", {}, 32_768, 8_192],
  ["ollama/qwen3", { env: { OLLAMA_CONTEXT_LENGTH: "16000" } }, 16_000, 4_000],
])("knows the limits of %s with %j", (spec, options, contextWindow, maxOutputTokens) => {
  expect(open(spec, undefined, options)).toMatchObject({ contextWindow, maxOutputTokens });
});

test("a compatible server gets its own key or none", async () => {
  const { url, requests } = await serve((response) => response.end(OK));
  await ask(open("compatible/x", url, { env: { OPENAI_API_KEY: "other" } }));
  await ask(open("compatible/x", `${url}/`, { env: { COVEY_API_KEY: "mine\r\n" } }));
  expect(requests.map(({ headers }) => headers.authorization)).toEqual([undefined, "Bearer mine"]);
  expect(requests[1].url).toBe("/v1/chat/completions");
});
