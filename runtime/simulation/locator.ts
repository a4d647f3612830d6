import type { ActorKey } from '../base/actor-key.ts';
import type { Uses } from './parts.ts';
import type { System } from './system.ts';

/** Where an entity is: in a container, logged out with its player, or nowhere for good. */
export type Whereabouts = { readonly at: ActorKey } | 'offline' | 'gone';

interface Entry {
  answer?: Whereabouts;
  answeredAt: number;
  usedAt: number;
  isAsking: boolean;
}

const refreshMs = 500;
/** An answer that has not been confirmed for this long is not given. */
const maxAgeMs = 2000;
const lingerMs = 30_000;
/** Past this the least recently used is forgotten, and is asked again if it is wanted. */
const maxEntries = 4096;

/** Finds entities by id that no stream on this host has, and keeps the answers current for as long as they are used. */
export class Locator implements System {
  readonly #entries = new Map<string, Entry>();

  constructor(private readonly deps: Pick<Uses<never>, 'clock' | 'ports'>) {}

  get hasChores(): boolean {
    return this.#entries.size > 0;
  }

  /** Nothing while that is being found out. */
  locate(id: string): Whereabouts | undefined {
    const { now } = this.deps.clock;
    const entry = this.#entries.get(id) ?? { answeredAt: -Infinity, usedAt: now, isAsking: false };
    entry.usedAt = now;
    this.#entries.delete(id);
    this.#entries.set(id, entry);
    if (this.#entries.size > maxEntries) this.#entries.delete(this.#entries.keys().next().value!);
    if (entry.answer === 'gone' || now - entry.answeredAt < maxAgeMs) return entry.answer;
    this.#ask(id, entry);
    return undefined;
  }

  /** For an answer that has turned out to be old, or that a stream now gives. */
  forget(id: string): void {
    if (this.#entries.size > 0) this.#entries.delete(id);
  }

  endStep(isChoreTime: boolean): void {
    if (!isChoreTime) return;
    const { now } = this.deps.clock;
    for (const [id, entry] of this.#entries) {
      if (now - entry.usedAt > lingerMs) this.#entries.delete(id);
      else if (entry.answer !== 'gone' && now - entry.answeredAt >= refreshMs) this.#ask(id, entry);
    }
  }

  #ask(id: string, entry: Entry): void {
    if (entry.isAsking) return;
    entry.isAsking = true;
    this.deps.ports.locate(id, (answer) => {
      entry.isAsking = false;
      if (answer) Object.assign(entry, { answer, answeredAt: this.deps.clock.now });
    });
  }
}
