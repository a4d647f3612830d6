// A round is one heartbeat. A pause of the host itself, however long, counts as one.

const probeRounds = 5;
const lostRounds = 10;
/** Longer than the other hosts take to notice an outage that is theirs too, or this one to notice its end. */
const aloneRounds = 20;

export type StoreCall = 'read' | 'write';

/** Whether the store answers this host, and whether it answers others while it does not. */
export class StoreHealth {
  #round = 0;
  /** By each other host, the rounds in a row in which it had the store and this one did not. */
  #aloneFor = new Map<string, number>();
  readonly #probedAt = { read: 0, write: 0 };
  readonly #answeredAt = { read: 0, write: 0 };
  /** The round of the first call since the last answer. A store can take reads and no writes. */
  readonly #askedAt = { read: Infinity, write: Infinity };

  get isLost(): boolean {
    return this.#round - Math.min(this.#askedAt.read, this.#askedAt.write) >= lostRounds;
  }

  /** Another host could do this one's work. */
  get isLostAlone(): boolean {
    return this.isLost && [...this.#aloneFor.values()].some((rounds) => rounds >= aloneRounds);
  }

  asked(call: StoreCall): void {
    this.#askedAt[call] = Math.min(this.#askedAt[call], this.#round);
  }

  answered(call: StoreCall): void {
    this.#askedAt[call] = Infinity;
    this.#answeredAt[call] = this.#round;
  }

  /** Lets rounds pass, and gives the call to test the store with, if any. Writes are tested only when in doubt. */
  advance(
    rounds: number,
    others: { readonly withStore: readonly string[]; readonly doubtStore: boolean },
  ): StoreCall | undefined {
    const round = (this.#round += rounds);
    const luckier = this.isLost ? others.withStore : [];
    this.#aloneFor = new Map(luckier.map((id) => [id, (this.#aloneFor.get(id) ?? 0) + rounds]));
    const doubtsWrites = others.doubtStore || round - this.#askedAt.write >= probeRounds;
    const call = doubtsWrites && round - this.#answeredAt.write >= probeRounds ? 'write' : 'read';
    if (round - Math.max(this.#probedAt[call], this.#answeredAt[call]) < probeRounds) return undefined;
    this.#probedAt[call] = round;
    return call;
  }
}
