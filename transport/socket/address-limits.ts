import { TokenBucket } from './token-bucket.ts';

export interface AddressSettings {
  /** Open at once. As many may be opened in a burst, and then again every ten seconds. */
  readonly connectionsPerAddress: number;
  /** New guests in a burst, and then again every hour. */
  readonly guestsPerAddress: number;
}

/** Limits by address, which another process may be keeping. */
export interface Allowances {
  connect(address: string): (() => void) | undefined | Promise<(() => void) | undefined>;
  admitGuest(address: string): boolean | Promise<boolean>;
}

interface Usage {
  open: number;
  readonly dials: TokenBucket;
  readonly guests: TokenBucket;
}

const sweepMs = 60_000;
/** Past this the oldest address is forgotten, which only gives it a fresh allowance. */
const maxAddresses = 100_000;

/** What each client address has used of one gateway. An address is forgotten once it has used nothing for a while. */
export class AddressLimits implements Allowances {
  readonly #usage = new Map<string, Usage>();
  #sweepAt = 0;

  constructor(
    private readonly settings: AddressSettings,
    private readonly now: () => number,
  ) {}

  get size(): number {
    return this.#usage.size;
  }

  /** Counts a new connection, unless it is over a limit. Returns the function to call when it has closed. */
  connect(address: string): (() => void) | undefined {
    const usage = this.#usageOf(address);
    if (usage.open >= this.settings.connectionsPerAddress || !usage.dials.take(1, this.now())) return undefined;
    usage.open++;
    return () => usage.open--;
  }

  admitGuest(address: string): boolean {
    return this.#usageOf(address).guests.take(1, this.now());
  }

  #usageOf(address: string): Usage {
    this.#sweep(this.now());
    let usage = this.#usage.get(address);
    if (usage) return usage;
    if (this.#usage.size >= maxAddresses) this.#usage.delete(this.#usage.keys().next().value!);
    const { connectionsPerAddress: connections, guestsPerAddress: guests } = this.settings;
    usage = {
      open: 0,
      dials: new TokenBucket(connections, connections / 10),
      guests: new TokenBucket(guests, guests / 3600),
    };
    this.#usage.set(address, usage);
    return usage;
  }

  #sweep(now: number): void {
    if (now < this.#sweepAt) return;
    this.#sweepAt = now + sweepMs;
    for (const [address, { open, dials, guests }] of this.#usage) {
      if (open === 0 && dials.isFull(now) && guests.isFull(now)) this.#usage.delete(address);
    }
  }
}
