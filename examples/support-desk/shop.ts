/** Made-up records in place of a business's own systems. Nothing here knows of agents. */
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";

export interface Customer {
  id: string;
  tier: "standard" | "vip";
  phone: string;
}

const CUSTOMERS: Customer[] = [
  { id: "C-1", tier: "standard", phone: "555-0101" },
  { id: "C-2", tier: "vip", phone: "555-0102" },
];

const ORDERS = [
  { id: "A-100", customer: "C-1", item: "router", total: 120, shipment: "in transit, due on Friday" },
  { id: "A-200", customer: "C-1", item: "server", total: 8000, shipment: "delivered, box crushed" },
  { id: "A-300", customer: "C-2", item: "storage array", total: 9000, shipment: "lost by the carrier" },
];

/** Each is also the name of a role. */
export const SPECIALISTS = ["specialist-1", "specialist-2"];

export class Shop {
  readonly #folder: string;
  /** The customer whom each busy specialist serves. */
  readonly #serving = new Map<string, string>();

  /** Refunds and text messages are logged in `folder`. */
  constructor(folder: string) {
    this.#folder = folder;
  }

  customer(id: string): Customer {
    const customer = CUSTOMERS.find((each) => each.id === id);
    if (!customer) throw new Error(`There is no customer ${id}. Try C-1 or C-2.`);
    return customer;
  }

  order(customer: Customer, id: string) {
    const order = ORDERS.find((each) => each.id === id && each.customer === customer.id);
    if (!order) throw new Error(`This customer has no order ${id}.`);
    return order;
  }

  /** One refund for an order, so a large one can't be split into small ones, or paid again after a crash. */
  checkRefund(customer: Customer, id: string, amount: number) {
    const order = this.order(customer, id);
    const paid = readFileSync(join(this.#folder, "refunds.log"), { encoding: "utf8", flag: "a+" });
    if (paid.split("\n").some((line) => line.startsWith(`${id} `))) throw new Error(`${id} is already refunded.`);
    if (amount > order.total) throw new Error(`${id} cost only ${order.total}.`);
    return order;
  }

  refund(customer: Customer, id: string, amount: number): void {
    this.checkRefund(customer, id, amount);
    appendFileSync(join(this.#folder, "refunds.log"), `${id} ${amount}\n`, { flush: true });
  }

  sendText({ phone }: Customer, text: string): void {
    appendFileSync(join(this.#folder, "texts.log"), `${phone} ${JSON.stringify(text)}\n`);
  }

  takeSpecialist({ id }: Customer): string {
    const free = SPECIALISTS.find((name) => (this.#serving.get(name) ?? id) === id);
    if (!free) throw new Error("No specialist is free. Ask the customer to try again later.");
    this.#serving.set(free, id);
    return free;
  }

  releaseSpecialist({ id }: Customer): void {
    for (const [name, served] of this.#serving) if (served === id) this.#serving.delete(name);
  }
}
