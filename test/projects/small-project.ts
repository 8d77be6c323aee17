import { append, edit, write } from "./job.ts";

const testOf = (name, claim) => `
  const math = require("../math.js");
  require("node:test")("${name}", () => require("node:assert").ok(${claim}));
`;

/** A Node project with no dependencies, for cases that are about something else. */
export const smallProject = {
  files: {
    "math.js": "exports.add = (a, b) => a + b;\n\n// More can follow.\n",
    "test/add.js": testOf("adds", "math.add(2, 3) === 5"),
  },
  check: "node --test --test-reporter=tap",
  good: [
    append("math.js", "exports.double = (a) => a * 2;"),
    write("test/double.js", testOf("doubles", "math.double(2) === 4")),
  ],
  broken: [edit("math.js", "a + b", "a - b")],
  failure: /not ok \d+ - adds/,
};
