/**
 * Each tool declares how it is handled. A call is escalated if it must be (`needsApproval`), else run in the
 * background if it can be (`background`), else answered at once. Code decides that, so no prompt can talk it round.
 */
import { defineHandoff, defineTool } from "covey-agents";
import * as z from "zod";
import type { Customer, Shop } from "./shop.ts";

const REFUND_LIMIT = 5000;
const SUPERVISOR_PATIENCE_MS = 24 * 3_600_000;

/** The customer is bound here, and is no parameter, so an agent can't reach another's orders. */
export function toolsFor(shop: Shop, customer: Customer) {
  // Read-only calls of one step run side by side.
  const lookUpOrder = defineTool({
    name: "look_up_order",
    description: "What an order is and what it cost.",
    input: z.object({ order: z.string() }),
    readOnly: true,
    run({ order }) {
      const { item, total } = shop.order(customer, order);
      return `${order}: one ${item}, for ${total}.`;
    },
  });

  const lookUpShipment = defineTool({
    name: "look_up_shipment",
    description: "Where an order's parcel is.",
    input: z.object({ order: z.string() }),
    readOnly: true,
    run: ({ order }) => `Shipment: ${shop.order(customer, order).shipment}.`,
  });

  const sendText = defineTool({
    name: "send_text",
    description: "Send a text message to the customer's phone.",
    input: z.object({ text: z.string() }),
    background: true,
    run({ text }) {
      shop.sendText(customer, text);
      return "The text message was sent.";
    },
  });

  const refund = defineTool({
    name: "refund",
    description: "Pay money back for an order, once.",
    input: z.object({ order: z.string(), amount: z.number().positive(), why: z.string() }),
    needsApproval({ order, amount, why }, { role }) {
      // A refund that can't be paid is refused here, and troubles no supervisor.
      const { item, total, shipment } = shop.checkRefund(customer, order, amount);
      if (amount <= REFUND_LIMIT || role === "vip-desk") return false;
      return {
        reason: `A refund of ${amount} for ${order} is over ${REFUND_LIMIT}.`,
        recommendation: why,
        evidence: [`One ${item}, for ${total}`, `Shipment: ${shipment}`],
        timeoutMs: SUPERVISOR_PATIENCE_MS,
      };
    },
    run({ order, amount }) {
      shop.refund(customer, order, amount);
      return `Refunded ${amount} for ${order}.`;
    },
  });

  const transfer = defineHandoff({
    name: "transfer",
    description: "Hand a technical problem to a specialist.",
    fields: { product: z.string(), customer: z.object({ id: z.string(), tier: z.enum(["standard", "vip"]) }) },
    to: () => shop.takeSpecialist(customer),
  });

  return [lookUpOrder, lookUpShipment, sendText, refund, transfer];
}
