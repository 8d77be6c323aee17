import { append, bash, edit, write } from "./job.ts";
import { prove } from "./prove.ts";
import { smallProject } from "./small-project.ts";

const PNPM = "pnpm@12.31.0";

const install = (manager) => `npm install --global --prefix ~/.local ${manager}`;

const unpack = (spec, folder = ".") => `
  mkdir -p ${folder}
  tar -xzf ~/"$(npm pack --silent --pack-destination ~ ${spec})" --strip-components 1 -C ${folder}`;

/** Keeps only the tools that the check runs, since linters and compilers would make the suite slow. */
const needing = (tools) => `npm pkg set --json devDependencies='${JSON.stringify(tools)}'`;

const ignoring = (...patterns) => ({ ".gitignore": ["node_modules", ...patterns, ""].join("\n") });

const addExport = [
  append("index.js", "module.exports.added = true;"),
  write("test/added.js", 'require("node:assert").ok(require("..").added);\n'),
];

const deepIs = {
  good: addExport,
  broken: [edit("index.js", "return isNumberNaN(expected);", "return false;")],
  failure: /# NaN and 0 values[\s\S]*not ok/,
};

prove({
  npm: {
    files: ignoring("coverage", ".nyc_output"),
    setUp: `${unpack("minimist@1.2.8")}
      ${needing({ nyc: "10.3.2", tape: "5.9.0" })}
      npm install --ignore-scripts`,
    check: "npm run tests-only",
    good: addExport,
    broken: [edit("index.js", "if ((/^0x[0-9a-f]+$/i).test(x)) { return true; }", "")],
    failure: /not ok \d+ [\s\S]*0xdeadbeef/,
  },

  pnpm: {
    files: ignoring("coverage"),
    setUp: `${install(PNPM)}
      ${unpack("@fastify/error@4.2.0")}
      ${needing({ c8: "10.1.3" })}
      printf 'strictDepBuilds: false\\n' > pnpm-workspace.yaml
      pnpm install`,
    check: "pnpm run test:unit",
    good: addExport,
    broken: [edit("index.js", "code = code.toUpperCase()", "code = code.toLowerCase()")],
    failure: /✖ Create error with zero parameter/,
    withoutBubblewrap: "merges",
  },

  "Yarn classic": {
    files: ignoring(),
    setUp: `${install("yarn@1.22.22")}
      ${unpack("fastq@1.19.1")}
      ${needing({ tape: "5.9.0" })}
      yarn install --ignore-scripts --registry "$(npm config get registry)"`,
    check: "yarn run legacy",
    good: [
      append("queue.js", "module.exports.added = true"),
      append("test/test.js", "require('node:assert').ok(buildQueue.added)"),
    ],
    broken: [edit("queue.js", "return _running === 0 && self.length() === 0", "return false")],
    failure: /not ok \d+ queue is idle/,
  },

  "Yarn with Plug'n'Play": {
    ...deepIs,
    files: { ...ignoring(".pnp.*", ".yarn"), "yarn.lock": "" },
    setUp: `${install("@yarnpkg/cli-dist@4.19.0")}
      ${unpack("deep-is@0.1.4")}
      YARN_NPM_REGISTRY_SERVER="$(npm config get registry)" yarn install
      test -f .pnp.cjs`,
    check: "yarn test",
  },

  // fastq depends on reusify. The check builds only reusify, so it needs the build of fastq that the user has.
  "a workspace with an ignored build": {
    files: { ...ignoring("dist"), "package.json": JSON.stringify({ private: true, workspaces: ["packages/*"] }) },
    setUp: `${unpack("fastq@1.19.1", "packages/fastq")}
      ${unpack("reusify@1.1.0", "packages/reusify")}
      npm pkg delete devDependencies --workspaces
      npm pkg set main=dist/index.js scripts.build='esbuild queue.js --outfile=dist/index.js' -w fastq
      npm pkg set main=dist/index.js scripts.build='esbuild reusify.js --outfile=dist/index.js' -w reusify
      npm install --save-dev --save-exact esbuild@0.28.2 tape@5.9.0
      npm run build --workspaces`,
    check: "npm run build -w reusify && npm run legacy -w fastq",
    good: [
      append("packages/reusify/reusify.js", "module.exports.added = true"),
      append("packages/fastq/test/test.js", "require('node:assert').ok(require('reusify').added)"),
    ],
    broken: [edit("packages/reusify/reusify.js", "return current", "return null")],
    failure: /Cannot set properties of null[\s\S]*fastq\/test\/test\.js/,
    withoutBubblewrap: "merges",
  },

  "a child that runs pnpm add": {
    ...deepIs,
    files: ignoring(),
    setUp: `${install(PNPM)}
      ${unpack("deep-is@0.1.4")}
      mv ~/"$(npm pack --silent --pack-destination ~ reusify@1.1.0)" b.tgz
      pnpm install`,
    check: "pnpm test",
    good: [bash("pnpm add ./b.tgz"), write("test/added.js", 'require("reusify");\n')],
    restore: "pnpm install --offline",
  },

  "a check that uses tsx": {
    ...smallProject,
    files: { ...smallProject.files, ...ignoring(), "package.json": "{}" },
    setUp: "npm install --save-dev --save-exact tsx@4.23.18",
    check: "npx tsx --test --test-reporter=tap",
  },

  "a check that first removes a large ignored folder": {
    ...smallProject,
    files: {
      ...smallProject.files,
      ...ignoring("dist"),
      "build.sh": "for n in $(seq 35); do mkdir -p dist/$n; (cd dist/$n; touch $(seq 100)); done\n",
    },
    check: `rm -rf dist && test ! -e dist && sh build.sh && ${smallProject.check}`,
  },
});
