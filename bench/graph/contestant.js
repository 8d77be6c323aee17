/** Builds and runs one graph on one engine, after a small one to warm it up, and prints the milliseconds. */
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { SHAPES } from "./shapes.js";

Object.assign(process.env, { MASTRA_TELEMETRY_DISABLED: "1", LANGSMITH_TRACING: "false" });

const [baseUrl, , engine, shape, count] = process.argv.slice(2);
let finished = 0;

/** A peer's node makes a bare request, where Covey's is a whole agent. */
async function work({ ms }) {
  if (ms !== undefined) {
    const body = JSON.stringify({ model: "model", stream: true, messages: [{ role: "user", content: String(ms) }] });
    const post = (resolve, reject) =>
      request(`${baseUrl}/chat/completions`, { method: "POST" }, resolve).on("error", reject).end(body);
    await text(await new Promise(post));
  }
  finished++;
  return {};
}

const ENGINES = {
  async covey(idempotent) {
    const { workflow } = await import("../../dist/lib/index.js");
    const session = await (await import("../contestants/covey-session.js")).open({ maxRunning: 1000 });
    return async (nodes) => {
      const graph = workflow("graph");
      for (const node of nodes) {
        const { name, needs, ms } = node;
        if (ms === undefined) graph.call(name, { needs, idempotent, run: () => work(node) });
        else graph.agent(name, { needs, prompt: String(ms) });
      }
      const { counts } = await session.runWorkflow(graph);
      finished = counts.completed;
    };
  },

  "covey, idempotent": () => ENGINES.covey(true),

  async "LangGraph StateGraph"() {
    const { Annotation, START, StateGraph } = await import("@langchain/langgraph");
    return async (nodes) => {
      const graph = new StateGraph(Annotation.Root({ input: Annotation }));
      for (const node of nodes) graph.addNode(node.name, () => work(node));
      for (const { name, needs } of nodes) graph.addEdge(needs.length > 1 ? needs : (needs[0] ?? START), name);
      await graph.compile().invoke({ input: 0 }, { recursionLimit: nodes.length + 1 });
    };
  },

  async "LangGraph functional"() {
    const { entrypoint, task } = await import("@langchain/langgraph");
    const step = task("step", work);
    return (nodes) =>
      entrypoint("graph", async () => {
        const results = new Map();
        for (const node of nodes) {
          results.set(
            node.name,
            Promise.all(node.needs.map((need) => results.get(need))).then(() => step(node)),
          );
        }
        await Promise.all(results.values());
      }).invoke({});
  },

  /** It has sequences and parallel blocks, so a general graph runs by levels. */
  async Mastra() {
    const { createStep, createWorkflow } = await import("@mastra/core/workflows");
    const { z } = await import("zod");
    const schemas = { inputSchema: z.any(), outputSchema: z.any() };
    return async (nodes) => {
      const depths = new Map();
      for (const { name, needs } of nodes) depths.set(name, 1 + Math.max(0, ...needs.map((need) => depths.get(need))));
      const graph = createWorkflow({ id: "graph", ...schemas });
      for (const level of Map.groupBy(nodes, ({ name }) => depths.get(name)).values()) {
        const steps = level.map((node) => createStep({ id: node.name, ...schemas, execute: () => work(node) }));
        if (steps.length > 1) graph.parallel(steps);
        else graph.then(steps[0]);
      }
      await (await graph.commit().createRun()).start({ inputData: {} });
    };
  },
};

const run = await ENGINES[engine]();
const nodes = SHAPES[shape](Number(count));
await run(nodes.slice(0, 20).map((node) => ({ ...node, ms: node.ms && 0 })));
finished = 0;
const start = performance.now();
await run(nodes);
const ms = performance.now() - start;
if (finished !== nodes.length) throw new Error(`${finished} of ${nodes.length} nodes finished.`);
console.log(ms);
