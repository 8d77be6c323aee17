import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { start } from "../kit.ts";

test.each([{ check: "test -e made" }, { outputSchema: { type: "object" } }])(
  "a teammate is judged on its work, not while its plan awaits an answer: %j",
  async (terms) => {
    const script = ({ step, last, text }) => {
      if (step === 0) return [call("send_message", { target: "/root", kind: "plan_request", message: "Make it." })];
      if (last.includes("plan_response")) return [call("write", { path: "made", content: "" })];
      return text.includes("plan_response") ? "{}" : "I await the answer.";
    };
    const { session, model } = await start(script, { team: true, tools: codingTools(), permissions: "full" });
    const teammate = session.spawn({ message: "Make a file.", planRequired: true, ...terms });
    expect((await teammate.wait()).stop_reason).toBe("done");
    expect(model.requests).toHaveLength(2);
    session.team.answerPlan(session.team.plans()[0].id, { approve: true });
    expect(await teammate.wait()).toMatchObject({ stop_reason: "done", files: ["made"] });
  },
);
