/** Seatbelt, with sandbox-runtime's profile. macOS has one loopback, which commands share with the host. */
import { once } from "node:events";
import { mkdirSync, realpathSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import type { Environment } from "../../../core/shell.ts";
import { below } from "../../files/paths.ts";
import type { Argv } from "../process.ts";
import type { CheckoutHider, FileRules, Jail, JailOptions } from "./jail.ts";

/** `mktemp` without a template ignores `TMPDIR`, and uses the user's own folder under this one. */
const MKTEMP = ["/private/var/folders/*/*/T/tmp.*", "/private/var/folders/*/*/T/tmp.*/**"];

export async function openJail({ bash, proxy }: JailOptions): Promise<Jail> {
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return {
    proxyPort: (proxy.address() as AddressInfo).port,
    guardsMissingPaths: true,
    hasSockets: true,
    listening: Promise.resolve(),
    wrap: (command, rules) => ({
      argv: confine(bash, command, rules, {
        allowLocalBinding: true,
        // The profile can only open a whole folder, so one with a socket of the machine's stays closed.
        allowUnixSockets: rules.writable.filter((folder) => !rules.sockets.some((socket) => below(folder, socket))),
        patterns: rules.readOnly ? [] : MKTEMP,
      }),
    }),
    async [Symbol.asyncDispose]() {},
  };
}

export function isolator(_env: Environment, hidden: string[]): (command: string) => Argv {
  const temp = join(realpathSync(tmpdir()), "covey-isolated");
  mkdirSync(temp, { recursive: true });
  const rules = { writable: [temp], protected: [], readable: [], hidden };
  return (command) => ["/usr/bin/env", `TMPDIR=${temp}`, ...confine("/bin/bash", command, rules)];
}

/** In a profile, the last rule that matches decides. */
export async function openCheckoutHider(): Promise<CheckoutHider> {
  const within = (path: string) => `(subpath ${JSON.stringify(path)})`;
  return (argv, { folder, checkout, lenders }) => {
    const profile = [
      "(version 1) (allow default)",
      `(deny file-read* file-write* ${within(checkout)})`,
      "(allow file-read-metadata (vnode-type DIRECTORY))",
      `(allow file-read* file-write* ${within(folder)})`,
      ...lenders.map(({ real }) => `(allow file-read* ${within(real)})`),
    ];
    return ["/usr/bin/sandbox-exec", "-p", profile.join("\n"), ...argv];
  };
}

interface ProfileOptions {
  allowLocalBinding?: boolean;
  allowUnixSockets?: string[];
  /** Globs that are writable too. */
  patterns?: string[];
}

function confine(
  bash: string,
  command: string,
  rules: FileRules,
  { patterns = [], ...network }: ProfileOptions = {},
): Argv {
  const { copy } = rules;
  const borrowed = copy ? [copy.folder, ...copy.lenders.flatMap(({ real, alias }) => [real, dirname(alias)])] : [];
  const line = wrapCommandWithSandboxMacOS({
    command,
    binShell: bash,
    needsNetworkRestriction: true,
    ...network,
    readConfig: {
      denyOnly: [],
      literalDenyOnly: copy ? [...rules.hidden, copy.checkout] : rules.hidden,
      literalAllowWithinDeny: [...rules.readable, ...rules.writable, ...borrowed],
    },
    writeConfig: {
      // Despite its name, this opens no folder. It keeps `TMPDIR`, and leaves out the library's own list of protected
      // names, which would refuse every package that ships an `.idea` folder.
      allowByDefault: true,
      allowOnly: ["/dev/stdout", "/dev/stderr", "/dev/null", "/dev/fd", ...patterns],
      literalAllowOnly: rules.writable,
      denyWithinAllow: [],
      // Seatbelt lets a denial win, also over a writable folder inside it.
      literalDenyWithinAllow: rules.protected.filter((path) => !rules.writable.some((each) => below(path, each))),
    },
  });
  return [bash, "-pc", line];
}
