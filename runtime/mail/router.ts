import { homeOf, kindOf } from '../entity/id.ts';
import type { Problem } from '../error.ts';
import type { Ledger, Table } from '../ledger/ledger.ts';
import { limits } from '../limits.ts';
import type { WorldModel } from '../world/model.ts';
import { type ActorKey, isSessionKey } from './actor-key.ts';
import type { Message, Whereabouts } from './letter.ts';
import type { Post } from './post.ts';

export const undeliverable = 'sys.undeliverable';

/** Forwarding pointers only save a trip through the entity's home, so the oldest can go. */
const maxPointers = 4096;

export interface Pointer {
  readonly at: ActorKey;
  readonly epoch: number;
}

/** What the `undeliverable` hook is given. */
export interface Returned {
  /** `<kind>.<name>` */
  readonly message: string;
  readonly to: string;
  readonly payload?: unknown;
  readonly reason: string;
}

export interface DeadLetter extends Returned {
  readonly from?: string;
  /** Mesh time, in milliseconds. */
  readonly time: number;
}

export interface Residents {
  has(id: string): boolean;
  deliver(message: Message): void;
  now(): number;
  report(problem: Problem): void;
}

/** Gets a message to its entity, or back to its sender. It is also the directory of the entities born here. */
export class Router {
  readonly #world: WorldModel;
  readonly #post: Post;
  readonly #residents: Residents;
  /** Entities born here that live elsewhere, with the mail that missed them there. */
  readonly #away: Table<string, Pointer & { readonly parked?: readonly Message[] }>;
  readonly #dead: Table<number, DeadLetter>;
  readonly #pointers = new Map<string, Pointer>();

  constructor(world: WorldModel, ledger: Ledger, post: Post, residents: Residents) {
    this.#world = world;
    this.#post = post;
    this.#residents = residents;
    this.#away = ledger.table('away');
    this.#dead = ledger.table('dead');
  }

  get deadLetters(): DeadLetter[] {
    return [...this.#dead.rows.values()];
  }

  /** Where to look next for an entity that is not here. Only its home can say `gone`. */
  trace(id: string, hop: number): Pointer | 'gone' | 'unknown' {
    if (homeOf(this.#world, id) === this.#post.key) {
      const known = this.#away.get(id);
      return known ? { at: known.at, epoch: known.epoch } : 'gone';
    }
    const pointer = this.#pointers.get(id);
    return pointer && pointer.epoch > hop ? pointer : 'unknown';
  }

  /** `sighted` is where the sender last saw the entity. */
  route(message: Message, sighted?: Pointer): void {
    if (this.#residents.has(message.to)) return this.#residents.deliver(message);
    const home = homeOf(this.#world, message.to);
    const next = this.trace(message.to, message.hop ?? 0);
    if (next === 'gone') return this.bounce(message, 'the entity does not exist');
    if (sighted && sighted.at !== this.#post.key && (next === 'unknown' || sighted.epoch > next.epoch)) {
      return this.#post.write(sighted.at, { ...message, hop: sighted.epoch });
    }
    if (next === 'unknown') return this.#post.write(home, message);
    if (home !== this.#post.key) return this.#post.write(next.at, { ...message, hop: next.epoch });
    if (next.epoch > (message.tried ?? -1)) {
      return this.#post.write(next.at, { ...message, hop: next.epoch, tried: next.epoch });
    }
    // It has left the last place that we know, so news of it is on its way.
    const parked = this.#away.get(message.to)?.parked ?? [];
    if (parked.length >= limits.pendingPerEntity) return this.bounce(message, 'too much mail waits for the entity');
    this.#away.set(message.to, { at: next.at, epoch: next.epoch, parked: [...parked, message] });
  }

  bounce({ to, name, payload, from }: Message, reason: string): void {
    if (name === undeliverable) return this.#bury(payload as Returned, to);
    const returned: Returned = { message: `${kindOf(to)}.${name}`, to, payload, reason };
    if (from === undefined) this.#bury(returned, undefined);
    else this.route({ type: 'message', to: from, name: undeliverable, payload: returned });
  }

  /** Call it after the handover is written, so that mail which follows the pointer arrives behind the entity. */
  departed(id: string, pointer: Pointer): void {
    if (homeOf(this.#world, id) === this.#post.key) return this.#away.set(id, pointer);
    this.#pointers.set(id, pointer);
    if (this.#pointers.size <= maxPointers) return;
    let excess = maxPointers / 2;
    for (const oldest of this.#pointers.keys()) if (excess-- > 0) this.#pointers.delete(oldest);
  }

  arrived(id: string, epoch: number, from?: ActorKey): void {
    this.#pointers.delete(id);
    // A container that hands over an entity born in it has noted where to.
    if (from === homeOf(this.#world, id) && !isSessionKey(from)) return;
    this.#tellHome({ type: 'whereabouts', id, epoch, at: this.#post.key });
  }

  despawned(id: string, epoch: number): void {
    this.#tellHome({ type: 'whereabouts', id, epoch });
  }

  /** News from different containers comes in any order: it never adds an entry, and never lowers an epoch. */
  hear({ id, epoch, at }: Whereabouts): void {
    const known = this.#away.get(id);
    if (!known || epoch < known.epoch) return;
    if (at === undefined || at === this.#post.key) this.#away.delete(id);
    else if (epoch > known.epoch) this.#away.set(id, { at, epoch });
    else return;
    for (const message of known.parked ?? []) this.route(message);
  }

  #tellHome(news: Whereabouts): void {
    const home = homeOf(this.#world, news.id);
    if (home === this.#post.key) this.hear(news);
    else this.#post.write(home, news);
  }

  #bury(returned: Returned, from: string | undefined): void {
    const numbers = [...this.#dead.rows.keys()];
    this.#dead.set((numbers.at(-1) ?? 0) + 1, { ...returned, from, time: this.#residents.now() });
    if (numbers.length >= limits.deadLetters) this.#dead.delete(numbers[0]);
    this.#residents.report({
      level: 'warn',
      address: `entity/${returned.to}`,
      message: `${returned.message} is a dead letter: ${returned.reason}, and no sender's undeliverable hook took it back.`,
    });
  }
}
