import { SeamlineError } from '../base/error.ts';

const maxCopies = 32;

/**
 * The copies of its vectors that `self` has given to the running handler. A write into one would do nothing, so it
 * must fail. They are compared afterwards, since to freeze one costs more than the rest of a small handler.
 */
export class VectorCopies {
  readonly #copies: (readonly number[] | undefined)[] = [];
  readonly #names: string[] = [];
  readonly #values = new Float64Array(4 * maxCopies);
  #count = 0;

  give<V extends readonly number[]>(name: string, copy: V): V {
    if (this.#count === maxCopies) return Object.freeze([...copy]) as V;
    for (let index = 0; index < copy.length; index++) this.#values[4 * this.#count + index] = copy[index];
    this.#names[this.#count] = name;
    this.#copies[this.#count++] = copy;
    return copy;
  }

  forget(): void {
    this.#count = 0;
  }

  /** Throws if the handler has written into any. */
  check(): void {
    for (let number = 0; number < this.#count; number++) {
      const copy = this.#copies[number]!;
      for (let index = 0; index < copy.length; index++) {
        if (copy[index] === this.#values[4 * number + index]) continue;
        const name = this.#names[number];
        const message = `self.${name}[${index}] is read only, since self.${name} gives a copy. Make a new vector.`;
        throw new SeamlineError('NotAllowed', message);
      }
    }
  }
}
