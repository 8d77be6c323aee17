import { hash } from "node:crypto";

/** Choices that follow from a seed alone. */
export class Dice {
  #seed;
  #blocks = 0;
  #words = [];

  constructor(seed) {
    this.#seed = seed;
  }

  random = () => {
    if (this.#words.length === 0) {
      const bytes = hash("sha512", `${this.#seed} ${this.#blocks++}`, "buffer");
      this.#words = Array.from({ length: 16 }, (_, index) => bytes.readUInt32LE(index * 4));
    }
    return this.#words.pop() / 2 ** 32;
  };

  below = (limit) => Math.floor(this.random() * limit);
  chance = (share) => this.random() < share;
  pick = (items) => items[this.below(items.length)];
  /** One of `items` at that rate, and otherwise nothing. */
  maybe = (share, ...items) => (this.chance(share) ? this.pick(items) : undefined);

  /** The names of a table of `[weight, …]` rows, to pick from. Each seed favours a few, which finds rarer races. */
  bagOf(table) {
    return Object.entries(table).flatMap(([name, [weight]]) => Array(weight * this.pick([1, 1, 1, 8])).fill(name));
  }
}
