/** The user's extensions: objects that a program gives, and modules that a config names. */
import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import * as z from "zod";
import { messageOf, Refusal } from "../core/errors.ts";
import type { Extension } from "../core/extension.ts";
import { checkKeys } from "../core/options.ts";

/** A module that a config names. */
export interface ExtensionModule {
  /** As it was written. */
  name: string;
  config: string;
  /** Absent if it can't be found. */
  file?: string;
}

const hook = z.custom((value) => typeof value === "function", "must be a function").optional();

const KEYS = {
  name: z.string("must be text").regex(/^[\w@][\w@./-]{0,63}$/, "must be up to 64 letters, digits and _ . / @ -"),
  tools: z.unknown().optional(),
  taskKinds: z.array(z.unknown(), "must be a list").optional(),
  instructions: z.union([z.string(), hook], "must be text or a function").optional(),
  beforeToolCall: hook,
  afterToolCall: hook,
  beforeSpawn: hook,
  beforeResult: hook,
  onEvent: hook,
  close: hook,
  timeoutMs: z.number("must be a number").positive("must be more than 0").optional(),
} satisfies Record<keyof Extension, z.ZodType>;

/** A path counts from the config's folder. Anything else is a package that is installed there or above. */
export function findModules(written: unknown, config: string): ExtensionModule[] {
  const { data } = z.array(z.string().trim().min(1)).safeParse(written ?? []);
  if (!data) throw new Refusal(`${config}: "extensions" must be a list of modules, such as ["./guard.ts"].`);
  return data.map((name) => {
    const path = resolve(config, "..", name);
    try {
      return { name, config, file: createRequire(config).resolve(existsSync(path) ? path : name) };
    } catch {
      return { name, config };
    }
  });
}

/** Trust in a project's module lapses when this changes. */
export function fingerprintOf({ file }: ExtensionModule): string {
  return file && existsSync(file) ? hash("sha256", readFileSync(file)) : "";
}

/** A guard that can't be loaded stops the session, which would otherwise run without it. */
export async function loadExtensions(modules: ExtensionModule[], given: Extension[] = []): Promise<Extension[]> {
  if (!Array.isArray(given)) throw new Refusal("The option extensions takes a list.");
  const all = [...new Set([...(await Promise.all(modules.map(load))), ...given.map(checked)])];
  const twin = all.find(({ name }, index) => all.findIndex((other) => other.name === name) < index);
  if (twin) throw new Refusal(`Two extensions are named ${twin.name}. Rename one.`);
  return all;
}

async function load({ name, config, file }: ExtensionModule): Promise<Extension> {
  try {
    if (!file) throw new Error("There is no such file or package. A path counts from the config's folder.");
    const { default: extension } = await import(pathToFileURL(file).href);
    if (typeof extension !== "object") throw new Error("Its default export must be the extension, a plain object.");
    return checked(extension);
  } catch (error) {
    throw new Refusal(`${config}: the extension ${name} can't be loaded. ${messageOf(error)}`, { cause: error });
  }
}

/** A misspelt hook would never be called, and so would guard nothing. */
function checked(extension: Extension): Extension {
  const label = `The extension ${extension?.name ?? "that you give"}`;
  checkKeys(label, extension, Object.keys(KEYS) as (keyof Extension)[]);
  const [issue] = z.object(KEYS).safeParse(extension).error?.issues ?? [];
  if (issue) throw new Refusal(`${label} can't be used: its ${issue.path.join(".")} ${issue.message}.`);
  return extension;
}
