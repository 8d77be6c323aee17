import type { Role } from "covey-agents";
import { SPECIALISTS } from "./shop.ts";

const frontLine = {
  prompt:
    "You answer a shop's customer. Look up an order and its shipment in one step. Send a text message when asked. " +
    "Refund what was lost or damaged. Transfer technical problems. Keep answers short.",
  tools: ["look_up_*", "send_text", "refund", "transfer"],
};

export const roles: Role[] = [
  { name: "front-desk", description: "Answers customers first.", ...frontLine },
  { name: "vip-desk", description: "Answers VIP customers, and refunds without approval.", ...frontLine },
  ...SPECIALISTS.map((name) => ({
    name,
    description: "Solves technical problems.",
    prompt: "You are a shop's technical specialist. Start from the brief, and don't ask again for what it says.",
    tools: ["look_up_*", "send_text"],
  })),
  {
    name: "supervisor",
    description: "Decides large refunds.",
    prompt: "Approve a refund only if the evidence shows loss or damage. Give one sentence of feedback.",
    tools: [],
  },
  { name: "analyst", description: "Reads a customer's first message.", prompt: "Answer in one word.", tools: [] },
];
