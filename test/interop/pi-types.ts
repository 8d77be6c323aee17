/** Holds Covey's description of Pi's API to Pi's own types. `tsc -p test/interop` checks it. */
import type * as Real from "@earendil-works/pi-coding-agent";
import type { Context, Events, Pi } from "../../src/hosts/pi/api.ts";

type RealEvents = { [Name in keyof Events]: Extract<Real.ExtensionEvent, { type: Name }> };

export const context = (real: Real.ExtensionContext): Context => real;
export const events = (real: RealEvents): Events => real;
export const api = (real: Real.ExtensionAPI): Omit<Pi, "on"> => real;
