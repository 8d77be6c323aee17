/** Seatbelt, with sandbox-runtime's profile. macOS has one loopback, which commands share with the host. */
import { once } from "node:events";
import { mkdirSync, realpathSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import type { Environment } from "../../../core/shell.ts";
import { below } from "../../files/paths.ts";
import type { Argv } from "../process.ts";
import type { FileRules, Jail, JailOptions, Screen } from "./jail.ts";

export async function openJail({ bash, proxy }: JailOptions): Promise<Jail> {
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return {
    proxyPort: (proxy.address() as AddressInfo).port,
    guardsMissingPaths: true,
    hasSockets: true,
    wrap: (command, rules) => confine(bash, command, rules, true),
    async [Symbol.asyncDispose]() {},
  };
}

export function isolator(_env: Environment, hidden: string[]): (command: string) => Argv {
  const temp = join(realpathSync(tmpdir()), "covey-isolated");
  mkdirSync(temp, { recursive: true });
  const rules = { writable: [temp], protected: [], readable: [], hidden };
  return (command) => ["/usr/bin/env", `TMPDIR=${temp}`, ...confine("/bin/bash", command, rules, false)];
}

export async function openScreen(): Promise<Screen | undefined> {
  return undefined;
}

function confine(bash: string, command: string, rules: FileRules, allowLocalBinding: boolean): Argv {
  const line = wrapCommandWithSandboxMacOS({
    // The library points TMPDIR to a folder of its own.
    command: `export TMPDIR="$COVEY_TMPDIR"; ${command}`,
    binShell: bash,
    needsNetworkRestriction: true,
    allowLocalBinding,
    readConfig: {
      denyOnly: [],
      literalDenyOnly: rules.hidden,
      literalAllowWithinDeny: [...rules.readable, ...rules.writable],
    },
    writeConfig: {
      allowOnly: ["/dev/stdout", "/dev/stderr", "/dev/null", "/dev/fd"],
      literalAllowOnly: rules.writable,
      denyWithinAllow: [],
      // Seatbelt lets a denial win, also over a writable folder inside it.
      literalDenyWithinAllow: rules.protected.filter((path) => !rules.writable.some((each) => below(path, each))),
    },
  });
  return [bash, "-pc", `export COVEY_TMPDIR="$TMPDIR"; ${line}`];
}
