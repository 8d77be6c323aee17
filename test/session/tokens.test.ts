import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { scratch, start, writeFiles } from "../kit.ts";

const TOKEN = "madeUp4k9Zq7Lw2Xc8Vb3Nm";

/** What the model is shown of these calls, and the journal's bytes. */
async function seen(places, env, ...calls) {
  const options = { places, env: { ...places.env, ...env }, tools: codingTools() };
  const { session } = await start({ "/root": [calls, ({ last }) => last] }, options);
  const { text } = await session.run("go");
  await session.close();
  return { text, journal: readFileSync(join(places.home, "sessions", session.id, "journal.db"), "latin1") };
}

test("tokens in package managers' config work in commands, and reach neither the model nor the journal", async () => {
  const places = scratch({ ".npmrc": `_auth = "${TOKEN}0=="` });
  const files = {
    ".npmrc": `//registry.example.com/:_authToken=${TOKEN}1`,
    ".yarnrc.yml": `npmAuthToken: "${TOKEN}2"`,
    ".pypirc": `[pypi]\nusername = __token__\npassword = pypi-${TOKEN}3`,
    ".config/pip/pip.conf": `index-url = https://me:${TOKEN}4@example.com/simple`,
    ".netrc": `machine example.com login me password ${TOKEN}5`,
    ".m2/settings.xml": `<password>${TOKEN}6</password>`,
    "moved/credentials.toml": `token = "Bearer ${TOKEN}7"`,
  };
  writeFiles(places.env.HOME, files);
  const all = `~/{${Object.keys(files)}}`;
  const { text, journal } = await seen(
    places,
    { CARGO_HOME: join(places.env.HOME, "moved") },
    call("bash", { command: `cat ${all}; echo; echo usable $(grep -l madeUp ${all} | wc -l)` }),
    call("read", { path: ".npmrc" }),
  );
  expect(text.match(/\[redacted\]/g)).toHaveLength(8);
  expect(text).toMatch("usable 7");
  expect([text.includes(TOKEN), journal.includes(TOKEN)]).toEqual([false, false]);
});

test("tokens in the environment work in commands, and are redacted", async () => {
  const env = {
    GITHUB_TOKEN: TOKEN,
    NPM_TOKEN: `${TOKEN}Longer`,
    AWS_SECRET_ACCESS_KEY: "/madeUp5r8Tq1/Hs6Jd0Kf+4Gy7Bn2Mx9Cv3Wz1a",
    DATABASE_URL: "postgres://me:0f3a9c1e7b5d2f8a4c@db/app",
  };
  const command = `echo $${Object.keys(env).join(" $")} $(printf %s $GITHUB_TOKEN | wc -c)`;
  const { text } = await seen(scratch(), env, call("bash", { command }));
  expect(text).toMatch(`[redacted] [redacted] [redacted] postgres://me:[redacted]@db/app ${TOKEN.length}`);
});

test("paths, words and ids are not taken for tokens", async () => {
  const env = {
    A_TOKEN: "/run/secrets/0f3a9c1e7b5d2f8a",
    B_TOKEN: "keys/0f3a9c1e7b5d2f8a.json",
    C_TOKEN: "true",
    A_SECRET: "k8s-production-e2e-password-v2",
    B_SECRET: "arn:aws:secretsmanager:us-east-1:123456789012:secret:db-a1B2c3",
    C_SECRET: "projects/my-app-4f2a9c1/secrets/db",
    A_AUTH: "oauth2ClientCredentials",
    B_AUTH: "https://example.com/0f3a9c1e7b5d2f8a",
    AWS_ACCESS_KEY_ID: "MADEUP4K9ZQ7LW2XC8VB",
    GITHUB_SHA: "0f3a9c1e7b5d2f8a4c0f3a9c1e7b5d2f8a4c0f3a",
  };
  const { text } = await seen(scratch(), env, call("bash", { command: `echo $${Object.keys(env).join(" $")}` }));
  expect(text).toMatch(Object.values(env).join(" "));
});
