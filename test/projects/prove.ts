/** The tests that every project must pass. */
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Call } from "../../src/testing/index.ts";
import { writeFiles } from "../kit.ts";
import { makeByHand, runJob } from "./job.ts";
import { activating, lacking, mustRun, newUser } from "./user.ts";

export interface Project {
  files?: Record<string, string>;
  /** Fetches, installs and builds in a new repository, with the registries in reach. What it leaves is committed. */
  setUp?: string;
  check: string;
  /** A virtual environment, relative to the home, and the check once that is activated. All is then run again. */
  activated?: { venv: string; check: string };
  /** What becomes of good work on a machine without bubblewrap. Absent: that isn't tried. */
  withoutBubblewrap?: "merges" | "is refused";
  /** Its build folder is outside the checkout, so with full permissions all checks would write to that one. */
  sharesBuild?: boolean;
  /** Most add a test that passes only on the source that they change. */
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
    const { files = {}, setUp = "", good, broken, failure, meanwhile, untouched = "", restore = "" } = project;
    const { activated, withoutBubblewrap, sharesBuild } = project;
    let user: Awaited<ReturnType<typeof newUser>>;
    let withGoodChange: string[];
    const linesOf = async (script) => (await mustRun(user, script)).split("\n");
    const leftAlone = () => linesOf(`${IGNORED}\n${untouched}`);

    beforeAll(async () => {
      user = await newUser();
      writeFiles(user.cwd, files);
      await user.setUp(`${INIT}\n${setUp}\ngit add -A\ngit commit -qm Start --allow-empty`);
      await makeByHand(user, good);
      withGoodChange = await linesOf(SOURCES);
    });
    afterAll(() => user?.remove());

    /** Runs the job, and asserts what always holds. The signal ends Covey if the test times out. */
    async function job({ env, check, signal, flags = [], merges = true }) {
      // It starts from a checkout that passes its check, and has the builds and caches that this leaves.
      await mustRun({ ...user, env }, `git reset -q --hard\ngit clean -fdq\n${restore}\n${check}`);
      const sources = merges ? withGoodChange : await linesOf(SOURCES);
      let before = await leftAlone();
      const interfere = async () => {
        await mustRun(user, meanwhile);
        before = await leftAlone();
      };
      const results = await runJob(
        { ...user, env, signal },
        { changes: { good, broken }, check, flags, meanwhile: meanwhile && interfere },
      );
      expect.soft(results.good.merged === true, JSON.stringify(results.good)).toBe(merges);
      expect.soft(results.broken.merged, JSON.stringify(results.broken)).not.toBe(true);
      expect.soft(await linesOf(SOURCES)).toEqual(sources);
      expect.soft(await leftAlone()).toEqual(before);
      return results;
    }

    for (const { venv, check } of [{ check: project.check }, activated ?? []].flat()) {
      const when = venv ? "activated and with" : "with";
      const flags = ["--permissions", "full"];

      test(`${when} default settings, good work merges and broken work fails its tests`, async ({ signal }) => {
        const results = await job({ env: activating(user.env, venv), check, signal });
        expect(results.broken.stop_reason).toBe("check_failed");
        expect(results.broken.error).toMatch(failure);
      });

      if (!sharesBuild)
        test(`${when} full permissions, good work merges and broken work fails its tests`, async ({ signal }) => {
          const results = await job({ env: activating(user.env, venv), check, signal, flags });
          expect(results.broken.error).toMatch(failure);
        });

      if (!withoutBubblewrap) continue;
      test(`${when} no bubblewrap, good work ${withoutBubblewrap} and broken work doesn't merge`, async ({
        signal,
      }) => {
        const [env, merges] = [activating(lacking(user.env, "bwrap"), venv), withoutBubblewrap === "merges"];
        const results = await job({ env, check, signal, flags, merges });
        expect(results.broken.error).toMatch(merges ? failure : "names the user's checkout");
        expect(results.broken.branch).toMatch(/^covey\//);
      });
    }
  });
}
