import { open } from "./covey-session.js";

// The id is one with an output cap of 32,000 tokens, since 1,000 calls in one reply pass the usual 8,192.
const [model = "compatible/gpt-6.1-sol"] = process.argv.slice(4);

// The others run all their children at once, so Covey does too.
await using session = await open({ model, maxRunning: 1000 });
const { status, error } = await session.run("Start.");
if (status !== "completed") throw new Error(error ?? status);
