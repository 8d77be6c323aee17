/** The tests that every project must pass. */
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import type { Call } from "../../src/testing/index.ts";
import { writeFiles } from "../kit.ts";
import { makeByHand, runJob } from "./job.ts";
import { mustRun, newUser, shell } from "./user.ts";

export interface Project {
  files?: Record<string, string>;
  /** Fetches, installs and builds in a new repository, with the registries in reach. What it leaves is committed. */
  setUp?: string;
  /** The virtual environment that the user has activated, relative to the home. */
  activated?: string;
  check: string;
  /** It adds a test that passes only on the source that it changes. */
  good: Call[];
  broken: Call[];
  /** What the check prints with the broken change. */
  failure: RegExp;
  /** What the user runs after the children's changes and before their checks. */
  meanwhile?: string;
  /** Describes something else that Covey must leave alone, besides the ignored files. */
  untouched?: string;
  /** Takes back what the good change does to ignored files. */
  restore?: string;
}

const INIT = `
  git config --global user.name Test
  git config --global user.email test@example.com
  git config --global init.defaultBranch main
  git init -q`;
const SOURCES = `
  git rev-parse HEAD
  git ls-files --cached --others --exclude-standard | sort | while read -r file; do
    if test -f "$file"; then cksum "$file"; fi
  done`;
const IGNORED = `git ls-files -z --others --ignored --exclude-standard | xargs -0r stat -c '%n %s %y'`;

export function prove(projects: Record<string, Project>) {
  describe.each(Object.entries(projects))("%s", (_name, project) => {
    const { files = {}, setUp = "", check, good, broken, failure, meanwhile, untouched = "", restore = "" } = project;
    let user: Awaited<ReturnType<typeof newUser>>;
    let withGoodChange: string[];
    const linesOf = async (script) => (await mustRun(user, script)).split("\n");
    const leftAlone = () => linesOf(`${IGNORED}\n${untouched}`);
    const reset = () => mustRun(user, `git reset -q --hard\ngit clean -fdq\n${restore}`);

    beforeAll(async () => {
      user = await newUser(project.activated);
      writeFiles(user.cwd, files);
      await user.setUp(`${INIT}\n${setUp}\ngit add -A\ngit commit -qm Start --allow-empty`);
      await makeByHand(user, good);
      withGoodChange = await linesOf(SOURCES);
    });
    afterAll(() => user?.remove());

    // Each test starts from a checkout that passes its check, and has the builds and caches that this leaves.
    beforeEach(async () => {
      await reset();
      await mustRun(user, check);
    });

    test("without Covey, the check passes with the good change", async () => {
      await makeByHand(user, good);
      const { code, output } = await shell(user, check);
      expect(code, output).toBe(0);
    });

    test("without Covey, the check fails with the broken change", async () => {
      await makeByHand(user, broken);
      const { code, output } = await shell(user, check);
      expect(code).not.toBe(0);
      expect(output).toMatch(failure);
    });

    /** Runs the job, and asserts what holds in every mode. The signal ends Covey if the test times out. */
    async function mergeOnlyGoodWork(signal, ...flags) {
      let before = await leftAlone();
      const interfere = async () => {
        await mustRun(user, meanwhile);
        before = await leftAlone();
      };
      const results = await runJob(
        { ...user, signal },
        {
          changes: { good, broken },
          check,
          flags,
          meanwhile: meanwhile && interfere,
        },
      );
      expect.soft(results.good.merged, JSON.stringify(results.good)).toBe(true);
      expect.soft(results.broken.merged, JSON.stringify(results.broken)).not.toBe(true);
      expect.soft(await linesOf(SOURCES)).toEqual(withGoodChange);
      expect.soft(await leftAlone()).toEqual(before);
      return results;
    }

    test("with default settings, good work merges and broken work fails its tests", async ({ signal }) => {
      const results = await mergeOnlyGoodWork(signal);
      expect(results.broken.stop_reason).toBe("check_failed");
      expect(results.broken.error).toMatch(failure);
    });

    test("with full permissions, good work merges and broken work doesn't", async ({ signal }) => {
      await mergeOnlyGoodWork(signal, "--permissions", "full");
    });
  });
}
