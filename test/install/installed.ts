/** Installs the package as its users do, with npm on Node 20. It needs the registry, so `npm test` leaves it out. */
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import manifest from "../../package.json" with { type: "json" };

const checkout = resolve(import.meta.dirname, "../..");
const top = mkdtempSync(join(tmpdir(), "covey-install-"));
after(() => rmSync(top, { recursive: true, force: true }));

const systemPath = process.env.PATH.split(delimiter).filter((folder) => !folder.includes("node_modules"));
const pathWith = (node) => [dirname(node), ...systemPath].join(delimiter);
const run = (cwd, env, command, ...args) => execFileSync(command, args, { cwd, env, encoding: "utf8", stdio: "pipe" });

/** npm keeps the user's environment, for its registry. */
const npmEnv = (node) => ({ ...process.env, PATH: pathWith(node) });
const coveyEnv = (node) => ({ PATH: pathWith(node), HOME: top, TMPDIR: top });

function project(name, more = {}) {
  const folder = join(top, name);
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, type: "module", ...more }));
  return folder;
}

function installNode(version) {
  const folder = project(`node-${version}`, { allowScripts: { node: true } });
  run(folder, npmEnv(process.execPath), "npm", "install", `node@${version}`);
  return join(folder, "node_modules/node/bin/node");
}

const tooOld = installNode("20");
const oldest = installNode("22.19.0");

const sources = {
  "npm pack": () => {
    const output = run(checkout, npmEnv(tooOld), "npm", "pack", "--silent", "--pack-destination", top);
    return join(top, output.trim().split("\n").at(-1));
  },
  "a git URL": () => `git+${pathToFileURL(checkout)}`,
};

for (const [name, source] of Object.entries(sources)) {
  describe(`installed from ${name}`, () => {
    const folder = project(`from ${name}`);
    const covey = join(folder, "node_modules/.bin/covey");
    before(() => {
      run(folder, npmEnv(tooOld), "npm", "install", source());
      for (const file of ["fan-out.ts", "approval.ts"])
        copyFileSync(join(checkout, "examples", file), join(folder, file));
    });

    test("the demo passes on the oldest supported Node", () => {
      assert.match(run(folder, coveyEnv(oldest), covey, "demo"), /passes 4 of 4 tests/);
    });

    test("the library runs on the oldest supported Node", () => {
      const program = `
        import { codingTools, openSession } from "covey-agents";
        import { byAgent, call, scriptedModel } from "covey-agents/testing";
        const moves = [[call("grep", { pattern: "private", path: "package.json" })], ({ last }) => last];
        const session = await openSession({ model: scriptedModel(byAgent({ "/root": moves })), tools: codingTools() });
        console.log((await session.run("Search")).text);
        await session.close();`;
      assert.match(run(folder, coveyEnv(oldest), oldest, "--input-type=module", "-e", program), /"private":true/);
    });

    test("every dependency loads on the oldest supported Node", () => {
      const names = Object.keys(manifest.dependencies).filter((name) => !name.startsWith("@types/"));
      const program = `console.log((await Promise.all(${JSON.stringify(names)}.map((name) => import(name)))).length)`;
      assert.equal(run(folder, coveyEnv(oldest), oldest, "--input-type=module", "-e", program), `${names.length}\n`);
    });

    test("the types resolve, also without skipLibCheck", () => {
      appendFileSync(join(folder, "fan-out.ts"), "// @ts-expect-error\nawait openSession({ cwd: 1 });\n");
      const modules = join(checkout, "node_modules");
      const options = "--noEmit --strict --module nodenext --types".split(" ");
      const args = [...options, join(modules, "@types/node"), "fan-out.ts", "approval.ts"];
      run(folder, coveyEnv(process.execPath), join(modules, ".bin/tsc"), ...args);
    });

    test("Node 20 gets one line, whose fix works as typed", () => {
      const { status, stderr } = spawnSync(covey, ["--version"], { env: coveyEnv(tooOld), encoding: "utf8" });
      assert.equal(status, 1);
      const [, fix] = /^Covey needs Node 22\.19 .* Run: (.+)\n$/.exec(stderr);
      assert.match(run(folder, npmEnv(tooOld), "sh", "-c", fix), /^\d+\.\d+\.\d+\n$/);
    });
  });
}
