/** A clock on which nothing happens, not even a commit, until the simulation lets it. */
export class Schedule {
  #now = 0;
  #timers = new Set();
  #commits = [];
  #isHolding = true;

  now = () => this.#now;

  after = (ms, action) => {
    const timer = { due: this.#now + ms, action };
    this.#timers.add(timer);
    return { [Symbol.dispose]: () => void this.#timers.delete(timer) };
  };

  soon = (action) => void (this.#isHolding ? this.#commits.push(action) : setImmediate(action));

  get hasCommit() {
    return this.#commits.length > 0;
  }

  /** Lets one thing happen, if anything can. As in Node, what is due about now may get in before a commit. */
  tick(dice) {
    const next = this.#timers.values().reduce((first, timer) => (first?.due <= timer.due ? first : timer), undefined);
    const cutsIn = next && next.due <= this.#now + 3 && dice.chance(0.5);
    if (this.hasCommit && !cutsIn) this.#commits.shift()();
    else if (next) {
      this.#timers.delete(next);
      this.#now = Math.max(this.#now, next.due);
      next.action();
    } else return false;
    return true;
  }

  /** Lets commits through while a session opens or closes. */
  async unattended(work) {
    this.#isHolding = false;
    for (const commit of this.#commits.splice(0)) setImmediate(commit);
    try {
      return await work();
    } finally {
      this.#isHolding = true;
    }
  }

  /** The timers of a process end with it. */
  clear() {
    this.#timers.clear();
  }
}
