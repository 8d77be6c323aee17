/** The user's extensions: objects that a program gives, and modules that a config names. */

import { hash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { registerHooks } from "node:module";
import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import * as z from "zod";
import { messageOf, Refusal } from "../core/errors.ts";
import type { Extension } from "../core/extension.ts";
import { checkKeys } from "../core/options.ts";
import type { Tool } from "../core/tool.ts";
import { adoptTools } from "../tools/define.ts";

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
    return { name, config, file: existsSync(path) ? path : findPackage(name, config) };
  });
}

/** Node has no other way to resolve an `import` as if it stood in another file. */
function findPackage(name: string, config: string): string | undefined {
  const parentURL = pathToFileURL(config).href;
  const hooks = registerHooks({ resolve: (specifier, context, next) => next(specifier, { ...context, parentURL }) });
  try {
    const file = fileURLToPath(import.meta.resolve(name));
    return existsSync(file) ? file : undefined;
  } catch {
    return undefined;
  } finally {
    hooks.deregister();
  }
}

/** Trust in a project's module lapses when this changes. */
export function fingerprintOf({ file }: ExtensionModule): string {
  return file && statSync(file).isFile() ? hash("sha256", readFileSync(file)) : "";
}

/** A guard that can't be loaded stops the session, which would otherwise run without it. */
export async function loadExtensions(modules: ExtensionModule[], given: Extension[] = []): Promise<Extension[]> {
  if (!Array.isArray(given)) throw new Refusal("The option extensions takes a list.");
  const all = [...new Set([...(await Promise.all(modules.map(load))), ...given.map(checked)])];
  const twin = all.find(({ name }, index) => all.findIndex((other) => other.name === name) < index);
  if (twin) throw new Refusal(`Two extensions are named ${twin.name}. Rename one.`);
  return all;
}

export function toolsOf({ name, tools = [] }: Extension): Promise<Tool[]> {
  return adoptTools(tools).catch((error) => {
    throw new Refusal(`The tools of the extension ${name} can't be used. ${messageOf(error)}`, { cause: error });
  });
}

async function load({ name, config, file }: ExtensionModule): Promise<Extension> {
  try {
    if (!file) throw new Error("There is no such file or package. A path counts from the config's folder.");
    const { default: extension } = await importModule(pathToFileURL(file).href);
    if (typeof extension !== "object") throw new Error("Its default export must be the extension, a plain object.");
    return checked(extension);
  } catch (error) {
    // Only the stack says where a syntax error is.
    const [place = ""] = /^\S+:\d+(?=\n)/.exec(Object(error).stack) ?? [];
    throw new Refusal(`${config}: the extension ${name} can't be loaded. ${messageOf(error)} ${place}`.trim(), {
      cause: error,
    });
  }
}

/** A project that only uses the command has installed neither Covey nor zod, so its module may use Covey's own. */
async function importModule(url: string): Promise<{ default?: Extension }> {
  const hooks = registerHooks({
    resolve(specifier, context, next) {
      // Said outright, or Node warns that the project's package.json doesn't say it.
      if (specifier === url && url.endsWith(".ts")) return { ...next(specifier, context), format: "module-typescript" };
      try {
        return next(specifier, context);
      } catch (error) {
        if (!["covey-agents", "zod"].includes(specifier)) throw error;
        return next(specifier, { ...context, parentURL: import.meta.url });
      }
    },
  });
  return await import(url).finally(() => hooks.deregister());
}

/** A misspelt hook would never be called, and so would guard nothing. */
function checked(extension: Extension): Extension {
  const label = `The extension ${extension?.name ?? "that you give"}`;
  // The methods of a class's instance are not among its keys.
  if (extension && Object.getPrototypeOf(extension) !== Object.prototype)
    throw new Refusal(`${label} must be a plain object.`);
  checkKeys(label, extension, Object.keys(KEYS) as (keyof Extension)[]);
  const [issue] = z.object(KEYS).safeParse(extension).error?.issues ?? [];
  if (issue) throw new Refusal(`${label} can't be used: its ${issue.path.join(".")} ${issue.message}.`);
  return extension;
}
