/** Finds the tokens that commands need and models don't, so that they can be redacted. */
import { isAbsolute, join } from "node:path";
import type { Environment } from "../core/shell.ts";
import { readOrEmpty } from "../workspace/files/entries.ts";

/** Shorter values are placeholders, and would match ordinary text. */
export const SHORTEST_SECRET = 16;

const IN_PROJECT = [".npmrc", ".yarnrc.yml"];

/** Package managers' config, by the variable that names the file or its folder. */
const FILES = {
  HOME: [
    ...[...IN_PROJECT, ".yarnrc", ".bunfig.toml", ".netrc", ".pypirc", ".pip/pip.conf"],
    ...[".cargo/credentials.toml", ".cargo/credentials", ".gem/credentials", ".bundle/config"],
    ...[".m2/settings.xml", ".gradle/gradle.properties", ".composer/auth.json"],
    ...["Library/Application Support/pip/pip.conf", "Library/Preferences/pnpm/rc"],
  ],
  XDG_CONFIG_HOME: ["pip/pip.conf", "uv/uv.toml", "pypoetry/auth.toml", "pnpm/rc", "composer/auth.json"],
  CARGO_HOME: ["credentials.toml", "credentials"],
  GRADLE_USER_HOME: ["gradle.properties"],
  NPM_CONFIG_USERCONFIG: [""],
  npm_config_userconfig: [""],
  PIP_CONFIG_FILE: [""],
  NETRC: [""],
};

/** How the name of a secret ends. `TOKEN_FILE`, `SECRET_NAME` and `ACCESS_KEY_ID` name none. */
const NAME = "(?:token|secret|passw(?:or)?d|auth|authident|_pass|_pat|(?:api|access|secret|private|master)[_-]?key)";
const SECRET_VARIABLE = new RegExp(`${NAME}$`, "i");
const SETTING = new RegExp(`${NAME}["']?\\s*[=:>\\s]\\s*["']?(?:Bearer |Basic )?([^\\s"'<,]+)`, "gi");

/** A URL's password, or a token in place of its user. */
const IN_URL = /:\/\/(?:[^\s/:@]*:)?([^\s/@]+)@/g;

/** JSON writes these as they are, which the journal's redaction relies on. */
const PLAIN = /^[!#-[\]-~]+$/;

/** A path, a URL, or the name of a variable or a cloud resource. An AWS key has 40 characters, and can start with `/`. */
const POINTER = /^(?!\/[A-Za-z\d+/]{39}$)[~.]*\/|\/.*\.[a-z]{2,4}$|:\/\/|^\$[{A-Z]|^arn:|^projects\//;

export function findTokens(env: Environment, cwd: string): string[] {
  const places: Environment = { XDG_CONFIG_HOME: env.HOME && join(env.HOME, ".config"), ...env };
  const files = Object.entries(FILES).flatMap(([variable, names]) => {
    const top = places[variable] ?? "";
    return isAbsolute(top) ? names.map((name) => join(top, name)) : [];
  });
  const config = [...files, ...IN_PROJECT.map((name) => join(cwd, name))].map(readOrEmpty);
  const matches = (pattern: RegExp) => (text?: string) => [...(text ?? "").matchAll(pattern)].map(([, value]) => value);
  const values = [
    ...Object.entries(env).flatMap(([name, value]) => (SECRET_VARIABLE.test(name) ? value?.trim() : [])),
    ...config.flatMap(matches(SETTING)),
    ...[...config, ...Object.values(env)].flatMap(matches(IN_URL)),
  ];
  return values.filter((value) => value !== undefined).filter(isToken);
}

/** To redact an ordinary value would corrupt what a model reads, so a token must also look random. */
function isToken(value: string): boolean {
  if (value.length < SHORTEST_SECRET || !PLAIN.test(value) || POINTER.test(value)) return false;
  // Apart from short ones such as `k8s`, words seldom have a letter after a digit, or change case twice in three letters.
  const words = value.match(/[A-Za-z\d]{5,}/g) ?? [];
  const oddities = words.join(" ").match(/\d(?=[A-Za-z])|[a-z](?=[A-Z]{2})|[A-Z](?=[a-z][A-Z\d])/g) ?? [];
  return oddities.length >= 2;
}
