import { repository } from "./../kit.ts";
import { bareRepository, startRemote } from "./kit.ts";

export * from "./../kit.ts";

export function start(script, options) {
  const hasFiles = options?.tools?.some(({ name }) => name === "read");
  return startRemote(script, {
    ...(hasFiles && { places: repository({ a: "" }), gitRemote: bareRepository() }),
    ...options,
  });
}
