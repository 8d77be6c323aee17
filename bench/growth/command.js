/** The `covey` command, timed from when the code that every command needs has loaded. The time goes to ~/took. */
import { globSync, writeFileSync } from "node:fs";
import { enableCompileCache } from "node:module";
import { join } from "node:path";

const BUILD = join(import.meta.dirname, "../../dist/cli");

enableCompileCache();
await import(globSync(join(BUILD, "start-*.js"))[0]);
const start = performance.now();
process.on("exit", () => writeFileSync(join(process.env.HOME, "took"), String(performance.now() - start)));
await import(join(BUILD, "main.js"));
