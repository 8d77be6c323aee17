/** Begins a story with the library at a path, in a process that can be killed. SIGTERM suspends it. */
import { optionsFor, STORIES } from "./stories.ts";

const [entry, name, cwd] = process.argv.slice(2);
const library = await import(entry);
const { options, begin } = STORIES[name];
const session = await library.openSession({ ...optionsFor(library, { cwd }), ...options });
// An open approval alone would not keep the process alive.
setInterval(() => {}, 60_000);
process.on("SIGTERM", () => session.close({ suspend: true }).then(() => process.exit(0)));
await begin(session);
