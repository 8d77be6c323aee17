type Resource = Disposable | AsyncDisposable | undefined;

/** The part of `AsyncDisposableStack` that Covey needs, since Node 22 lacks it. */
export class Resources implements AsyncDisposable {
  #held: Resource[] = [];
  #disposal: Promise<void> | undefined;

  get disposed(): boolean {
    return this.#disposal !== undefined;
  }

  use<Held extends Resource>(resource: Held): Held {
    this.#held.push(resource);
    return resource;
  }

  defer(release: () => Promise<void>): void {
    this.use({ [Symbol.asyncDispose]: release });
  }

  /** Hands everything to a new owner, so that it outlives this one's scope. */
  move(): Resources {
    const owner = new Resources();
    owner.#held = this.#held.splice(0);
    return owner;
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.#disposal ??= releaseAll(this.#held);
    return this.#disposal;
  }
}

/** The last first, and each even if another fails. */
export async function releaseAll([first, ...rest]: Resource[]): Promise<void> {
  await using _first = first;
  if (rest.length > 0) await releaseAll(rest);
}
