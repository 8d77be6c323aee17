import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { codingTools, openSession, readSession, removeSession } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { count, eventsOf, latch, next, scratch, simpleTool, spawn, start } from "../kit.ts";

const fileOf = ({ home }, id) => join(home, "sessions", id, "journal.db");

async function finished(script = () => "done", options = {}) {
  const { session, places } = await start(script, options);
  await session.run("go");
  await session.close();
  return { places, id: session.id, file: fileOf(places, session.id) };
}

test("a follow-up reaches an agent of an earlier process, whose requests go on unchanged", async () => {
  const places = scratch();
  const script = { "*": [{ reasoning: "hm", calls: [call("list_agents", {})] }, "first", ({ last }) => last] };
  const first = await start(script, { places });
  await first.session.spawn({ name: "a", message: "go" }).wait();
  await first.session.agent("a").send("left while idle");
  await first.session.close();

  const second = await start(script, { places, resume: first.session.id, instructions: "A new rule." });
  await second.session.agent("a").followUp("again");
  expect((await second.session.waitAny()).text).toMatch(/left while idle[\s\S]*again/);
  const [before, after] = [first.lastOf("/root/a"), second.lastOf("/root/a")];
  expect([after.system, after.messages.slice(0, before.messages.length)]).toEqual([before.system, before.messages]);
});

test("after a suspension, reads run again, writes have an unknown outcome, and a spawn is not repeated", async () => {
  const places = scratch();
  const runs = { look: 0, change: 0 };
  const stuck = { look: latch(), change: latch(), child: latch() };
  const tools = ["look", "change"].map((name) =>
    simpleTool(name, () => (++runs[name] > 1 ? "again" : stuck[name].pass()), { readOnly: name === "look" }),
  );
  const script = {
    "/root": [[spawn("reader"), spawn("writer"), spawn("halted"), spawn("front", { run_in_background: false })], "end"],
    "/root/reader": [[call("look", {})], ({ last }) => last],
    "/root/writer": [[call("change", {})], ({ last }) => last],
    "*": [() => stuck.child.pass("done")],
  };
  const first = await start(script, { places, tools });
  const run = first.session.run("go");
  await Promise.all(Object.values(stuck).map(({ reached }) => reached));
  await first.session.agent("halted").interrupt();
  await first.session.close({ suspend: true });
  expect(await run).toMatchObject({ status: "interrupted", suspended: { reason: "signal" } });

  stuck.child.open();
  const { session } = await start(script, { places, tools, resume: "last" });
  expect(session.agent("reader").status).toBe("interrupted");
  await expect(session.agent("reader").wait()).rejects.toThrow(/suspended/);
  expect((await session.run()).status).toBe("completed");
  expect((await session.agent("reader").wait()).text).toBe("again");
  expect((await session.agent("writer").wait()).text).toMatch(/^Outcome unknown/);
  expect([runs, session.agents().length, session.agent("halted").status]).toEqual([
    { look: 2, change: 1 },
    5,
    "interrupted",
  ]);
});

test("closing stops what still runs", async () => {
  const { session, places } = await start(() => ({ hang: true }));
  const result = session.spawn({ message: "go" }).wait();
  await next(session, ({ type }) => type === "requested");
  await session.close();
  expect((await result).status).toBe("shutdown");
  using stored = readSession(session.id, places);
  expect([stored.live, stored.state.suspended, stored.state.busy.size]).toEqual([false, undefined, 0]);
  await expect(session.run("more")).rejects.toThrow("closed");
});

test("a live session can be read, but not written or removed, by anyone else", async () => {
  const { session, places } = await start(() => "done");
  await session.run("go");
  using stored = readSession("last", places);
  expect([stored.live, stored.state.agents.get("/root").lastStop]).toEqual([true, "done"]);
  await expect(openSession({ ...places, resume: session.id })).rejects.toThrow(/open in another process/);
  await expect(removeSession(session.id, places)).rejects.toThrow(/open in another process/);
  expect((await session.run("still mine")).status).toBe("completed");
});

test.each([
  ["of a newer format", /format 99.*Upgrade/, (file) => using(new DatabaseSync(file), "PRAGMA user_version = 99")],
  ["with a missing event", /damaged/, (file) => using(new DatabaseSync(file), "DELETE FROM events WHERE seq = 4")],
  ["that is cut short", /damaged/, (file) => writeFileSync(file, readFileSync(file).subarray(0, 40_000))],
  ["with a wiped page", /damaged/, (file) => writeFileSync(file, readFileSync(file).fill(0, 50_000, 66_000))],
  ["that is something else", /damaged/, (file) => writeFileSync(file, "hello ".repeat(1000))],
])("a journal %s is refused untouched", async (_name, message, harm) => {
  const { places, id, file } = await finished(() => "long answer ".repeat(5000));
  harm(file);
  const before = readFileSync(file);
  await expect(openSession({ ...places, resume: id })).rejects.toThrow(message);
  expect(readFileSync(file).equals(before)).toBe(true);
  await removeSession(id, places);
  expect(readdirSync(join(places.home, "sessions"))).toEqual([]);
});

function using(db, sql) {
  db.exec(sql);
  db.close();
}

test("keys reach neither the journal nor a shell, and the data is private", async () => {
  const key = "sk-dummy-0123456789abcdef";
  const places = scratch({ ".env": `KEY=${key}` });
  const { file } = await finished(
    { "/root": [[call("read", { path: ".env" }), call("bash", { command: "env" })], ({ last }) => last] },
    { places, env: { ...places.env, OPENAI_API_KEY: key }, tools: codingTools(), permissions: "full" },
  );
  const bytes = readFileSync(file, "latin1");
  expect(bytes.includes("PAGER=cat")).toBe(true);
  expect([bytes.includes("KEY=[redacted]"), bytes.includes(key), bytes.includes("OPENAI_API_KEY")]).toEqual([
    true,
    false,
    false,
  ]);
  expect([places.home, join(file, ".."), file].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0, 0]);
});

test("a session that can't be opened leaves no files", async () => {
  const places = scratch();
  await expect(openSession({ ...places })).rejects.toThrow(/No API key/);
  await expect(start(() => "", { places, maxRuning: 2 })).rejects.toThrow(/Did you mean maxRunning/);
  await expect(start(() => "", { places, tools: [simpleTool("wait_agent", () => "")] })).rejects.toThrow(/Two tools/);
  expect(readdirSync(join(places.home, "sessions"))).toEqual([]);
});

test("events that are asked for before the run follow it to its end", async () => {
  const { session } = await start({ "/root": [[spawn("a")], "end"], "*": ["done"] });
  const [live] = await Promise.all([eventsOf(session), session.run("go")]);
  expect(live).toEqual(await eventsOf(session));
  expect(live.at(-1)).toMatchObject({ type: "agent_result", agent: "/root" });
  expect(live).toContainEqual(expect.objectContaining({ type: "agent_result", agent: "/root/a" }));
});

test.each([
  ["before its window fills", { contextWindow: 8000, modelOptions: { contextWindow: 8000 } }],
  ["after an overflow error", { modelOptions: { contextWindow: 8000 } }],
])("an agent compacts %s, and the runtime restates what the summary dropped", async (_name, options) => {
  const slow = latch();
  let pages = 0;
  const { session, model, requestsOf } = await start(
    ({ agent, system, text }) => {
      if (system.includes("summarise")) return "Nothing of note.";
      if (agent === "/root/slow") return slow.pass("done");
      if (agent === "/root/quick") return "done";
      if (text.includes("Nothing of note.")) return session.stop().then(() => "end");
      if (pages++ > 0) return [call("page", { n: pages })];
      return [
        spawn("slow"),
        spawn("quick"),
        call("read", { path: "notes.txt" }),
        call("bash", { command: "sleep 60", run_in_background: true }),
      ];
    },
    {
      places: scratch({ "notes.txt": "notes" }),
      delivery: "on-wait",
      permissions: "full",
      ...options,
      tools: [...codingTools(), simpleTool("page", ({ n }) => `${"words ".repeat(400)} END OF PAGE ${n}`)],
    },
  );
  await session.run("THE JOB");
  const { text } = requestsOf("/root").at(-1);
  for (const fact of [
    "THE JOB",
    "/root/slow (running)",
    "(sleep 60)",
    "result from /root/quick",
    "notes.txt",
    `END OF PAGE ${pages}`,
  ]) {
    expect(text).toContain(fact);
  }
  expect(count(JSON.stringify(await eventsOf(session)), "END OF PAGE 2")).toBe(1);
  expect(model.rejected.splice(0)).toHaveLength(options.contextWindow ? 0 : 1);
});

test("a key stays out of saved results, and isn't lost when its file is written back", async () => {
  const key = "sk-dummy-0123456789abcdef";
  const places = scratch({ ".env": `KEY=${key}\n` });
  const script = [
    [call("dump", {}), call("read", { path: ".env" })],
    [call("write", { path: ".env", content: "KEY=[redacted]\nPORT=1\n" })],
    ({ last }) => last,
  ];
  const tools = [...codingTools(), simpleTool("dump", () => key.repeat(5000))];
  const { session } = await start({ "/root": script }, { places, env: { ...places.env, OPENAI_API_KEY: key }, tools });
  expect((await session.run("go")).text).toMatch("Use edit");
  expect(readFileSync(join(places.cwd, ".env"), "utf8")).toBe(`KEY=${key}\n`);
  const outputs = join(places.home, "sessions", session.id, "outputs");
  expect(readdirSync(outputs).map((name) => readFileSync(join(outputs, name), "utf8").includes(key))).toEqual([false]);
});
