/**
 * The random numbers and new ids that a handler has been given. It gets the same ones on each try, or else the outcomes that
 * have to wait would come up less often, and one that borrows what it has drawn might never finish.
 */
export class Draws {
  readonly #values: (number | string)[] = [];
  #next = 0;

  rewind(): this {
    this.#next = 0;
    return this;
  }

  number(make: () => number): number {
    if (typeof this.#values[this.#next] !== 'number') this.#values[this.#next] = make();
    return this.#values[this.#next++] as number;
  }

  id(kind: string, make: () => string): string {
    if (!String(this.#values[this.#next]).startsWith(`${kind}:`)) this.#values[this.#next] = make();
    return this.#values[this.#next++] as string;
  }
}
