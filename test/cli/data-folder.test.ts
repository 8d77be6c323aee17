import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { start } from "../kit.ts";
import { crashed } from "../workflow/kit.ts";
import { covey, serve } from "./covey.ts";

/** Each runs the command with its own view of the data folder. A change of mode wouldn't hold back root. */
const READ_ONLY = 'bwrap --dev-bind / / --ro-bind "$COVEY_HOME" "$COVEY_HOME" "$@"';
const FULL = `bwrap --dev-bind / / --size 1048576 --tmpfs "$HOME" sh -c '
  cp -r "$COVEY_HOME" "$HOME/data"; cat /dev/zero > "$HOME/filler" 2> /dev/null
  COVEY_HOME="$HOME/data" exec "$@"' sh "$@"`;

async function afterRun(through) {
  const { cli, places } = await serve(() => "The answer.");
  await cli("run", "The job.");
  return (...args) => covey(places, args, { through });
}

test.each([
  ["read-only", READ_ONLY],
  ["full", FULL],
])("sessions can be read from a %s data folder", async (_, through) => {
  const cli = await afterRun(through);
  expect((await cli("show", "last", "/root")).stdout).toContain("The answer.");
  expect((await cli("ls")).stdout).toContain("The job.");
});

test("a read-only data folder gives the last events of a session that crashed", async () => {
  const { session, places } = await start(() => "The answer.");
  await session.run("go");
  const copy = crashed(places);
  expect(readdirSync(join(copy.home, "sessions", session.id))).toContain("journal.db-wal");
  const env = { ...copy.env, COVEY_HOME: copy.home };
  const { stdout } = await covey({ ...copy, env }, ["show", "last", "/root"], { through: READ_ONLY });
  expect(stdout).toContain("The answer.");
});

test.each([
  ["run x", "read-only file system", READ_ONLY],
  ["resume last x", "read-only file system", READ_ONLY],
  ["rm last", "read-only file system", READ_ONLY],
  ["run x", "disk is full", FULL],
  ["resume last x", "disk is full", FULL],
])("covey %s names the cause: %s", async (command, cause, through) => {
  const cli = await afterRun(through);
  const { code, stderr } = await cli(...command.split(" "));
  expect(stderr).toContain(cause);
  expect(code).not.toBe(0);
});
