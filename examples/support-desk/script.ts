/** A scripted model, so that the desk runs with no key. It goes by keywords, and understands nothing. */
import { call, type Script } from "covey-agents/testing";

export const script: Script = ({ agent, task, last, text, messages, tools }) => {
  if (agent.startsWith("/root/analyst")) return task.includes("mood") ? "calm" : "English";
  if (agent.startsWith("/root/supervisor")) {
    const approved = /crushed|lost/.test(task);
    return JSON.stringify({
      approved,
      feedback: approved ? "The carrier's record shows it." : "Nothing shows damage.",
    });
  }
  if (!tools.includes("transfer")) return "I have the brief. Hold the reset button for ten seconds, then try again.";

  const notification = /<task-notification.*\n(.*)/.exec(last)?.[1];
  if (notification) return notification;
  if (last.includes("in the background")) return "A text message is on its way.";
  if (messages.findLast(({ role }) => role === "assistant")?.calls.length) return last;

  const order = /A-\d+/.exec(task)?.[0];
  const amount = Number(/refund (\d+)/i.exec(task)?.[1]);
  if (order && amount) return [call("refund", { order, amount, why: "Pay it, if the record bears the customer out." })];
  if (/text me/i.test(task)) return [call("send_text", { text: `We are tracking ${order ?? "your order"} for you.` })];
  if (order) return [call("look_up_order", { order }), call("look_up_shipment", { order })];
  if (!/router|wi-?fi|error/i.test(task)) return "Which order is this about?";
  const [, id, tier] = /Customer (\S+), tier (\w+)/.exec(text) ?? [];
  const brief = { summary: task, actions_taken: [], recommendation: "Try a reset.", urgency: "normal" };
  return [call("transfer", { ...brief, product: "router", customer: { id, tier } })];
};
