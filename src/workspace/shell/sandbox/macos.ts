import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { below } from "../../files/paths.ts";
import type { Jail, JailOptions } from "./jail.ts";

/** Seatbelt, with sandbox-runtime's profile. macOS has one loopback, which commands share with the host. */
export async function openJail({ bash, proxy }: JailOptions): Promise<Jail> {
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return {
    proxyPort: (proxy.address() as AddressInfo).port,
    guardsMissingPaths: true,
    wrap(command, rules) {
      const line = wrapCommandWithSandboxMacOS({
        // The library points TMPDIR to a folder of its own.
        command: `export TMPDIR="$COVEY_TMPDIR"; ${command}`,
        binShell: bash,
        needsNetworkRestriction: true,
        allowLocalBinding: true,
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
    },
    async [Symbol.asyncDispose]() {},
  };
}
