/** Within an epoch, each request of an agent begins with its last one and has every reply that was committed. */
import assert from "node:assert/strict";

export function growth({ model }) {
  const before = new Map();
  const isValid = () => assert(model.rejected.length === 0, `A provider would refuse a request: ${model.rejected}`);
  return {
    event({ type, agent, body, calls }) {
      isValid();
      if (type === "epoch") before.delete(agent);
      const isKept = type === "replied" && (calls.length > 0 || body.content.some((part) => part.type === "text"));
      if (isKept) before.get(agent).replies++;
    },

    request({ agent, request, isSummary }) {
      if (isSummary) return;
      const parts = [request.system, request.tools.join(), ...request.messages.map((each) => JSON.stringify(each))];
      const last = before.get(agent);
      before.set(agent, { parts, replies: request.step });
      if (!last) return;
      const changed = last.parts.findIndex((part, index) => part !== parts[index]);
      assert(changed < 0, `Part ${changed} of the request of ${agent} changed.`);
      assert.equal(request.step, last.replies, `${agent} has ${request.step} replies, not ${last.replies}.`);
    },

    end: isValid,
  };
}
