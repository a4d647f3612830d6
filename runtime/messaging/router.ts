import { type ActorKey, isSessionKey } from '../base/actor-key.ts';
import type { Problem } from '../base/error.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import { homeOf, kindOf } from '../schema/entity-id.ts';
import type { WorldModel } from '../schema/model.ts';
import type { DeadLetter, Returned } from '../schema/protocol.ts';
import { DeadLetters } from './dead-letters.ts';
import type { LocationUpdate, Message } from './message.ts';
import type { ReliableChannel } from './reliable-channel.ts';
import { overflowOf, totalWeight, weightOf } from './weight.ts';

export type { DeadLetter };

export const undeliverable = 'sys.undeliverable';

/** Forwarding pointers only save a trip through the entity's home, so the oldest can go. */
const maxPointers = 4096;

export interface Pointer {
  readonly at: ActorKey;
  readonly epoch: number;
}

/** An entity that was born here and lives elsewhere, with the mail that missed it there. */
interface Away extends Pointer {
  parked?: Message[];
  parkedBytes?: number;
}

type Outbox = Pick<ReliableChannel<Message | LocationUpdate>, 'key' | 'write' | 'isFull' | 'unacknowledged'>;

export interface RouterPorts {
  has(id: string): boolean;
  deliver(message: Message): void;
  now(): number;
  report(problem: Problem): void;
}

/** Gets a message to its entity, or back to its sender. It is also the directory of the entities born here. */
export class Router {
  readonly #away: Table<string, Away>;
  readonly #dead: DeadLetters;
  readonly #pointers = new Map<string, Pointer>();

  constructor(
    private readonly world: WorldModel,
    ledger: Ledger,
    private readonly channel: Outbox,
    private readonly residents: RouterPorts,
  ) {
    this.#away = ledger.table('away');
    this.#dead = new DeadLetters(ledger, (problem) => residents.report(problem));
  }

  get deadLetters(): DeadLetter[] {
    return this.#dead.all;
  }

  /** Where to look next for an entity that is not here. Only its home can say `gone`. */
  trace(id: string, hop: number): Pointer | 'gone' | 'unknown' {
    if (homeOf(this.world, id) === this.channel.key) {
      const known = this.#away.get(id);
      return known ? { at: known.at, epoch: known.epoch } : 'gone';
    }
    const pointer = this.#pointers.get(id);
    return pointer && pointer.epoch > hop ? pointer : 'unknown';
  }

  /** `lastSeen` is where the sender last saw the entity. */
  route(message: Message, lastSeen?: Pointer): void {
    if (this.residents.has(message.to)) return this.residents.deliver(message);
    const next = this.#nextHop(message, lastSeen);
    if (next === 'gone') this.bounce(message, 'the entity does not exist');
    else if (next === 'moving') this.#park(message);
    else if (this.channel.isFull(next.at))
      this.bounce(message, 'too much undelivered mail waits on the way to the entity');
    else this.channel.write(next.at, next.marks ? { ...message, ...next.marks } : message);
  }

  /** Whether a message for an entity that is not here would come straight back for want of room in the outbox. */
  isBlocked(to: string, lastSeen?: Pointer): boolean {
    if (this.channel.unacknowledged === 0) return false;
    const next = this.#nextHop({ to }, lastSeen);
    return typeof next === 'object' && this.channel.isFull(next.at);
  }

  bounce({ to, name, payload, given, version, doublings, from }: Message, reason: string): void {
    if (name === undeliverable) return this.bury(payload as Returned, to);
    const returned: Returned = { message: `${kindOf(to)}.${name}`, to, payload, reason };
    if (from === undefined) this.bury(returned, undefined);
    // `given` and `version` go on describing the payload inside.
    else this.route({ type: 'message', to: from, name: undeliverable, payload: returned, given, version, doublings });
  }

  bury(returned: Returned, from: string | undefined): void {
    this.#dead.add(returned, from, this.residents.now());
  }

  /** Call it after the handover is written, so that mail which follows the pointer arrives behind the entity. */
  departed(id: string, pointer: Pointer): void {
    if (homeOf(this.world, id) === this.channel.key) return this.#away.set(id, pointer);
    this.#pointers.set(id, pointer);
    if (this.#pointers.size <= maxPointers) return;
    let excess = maxPointers / 2;
    for (const oldest of this.#pointers.keys()) if (excess-- > 0) this.#pointers.delete(oldest);
  }

  arrived(id: string, epoch: number, from?: ActorKey): void {
    this.#pointers.delete(id);
    // A container that hands over an entity born in it has noted where to.
    if (from === homeOf(this.world, id) && !isSessionKey(from)) return;
    this.#tellHome({ type: 'whereabouts', id, epoch, at: this.channel.key });
  }

  despawned(id: string, epoch: number): void {
    this.#tellHome({ type: 'whereabouts', id, epoch });
  }

  /** News from different containers comes in any order: it never adds an entry, and never lowers an epoch. */
  hear({ id, epoch, at }: LocationUpdate): void {
    const known = this.#away.get(id);
    if (!known || epoch < known.epoch) return;
    if (at === undefined || at === this.channel.key) this.#away.delete(id);
    else if (epoch > known.epoch) this.#away.set(id, { at, epoch });
    else return;
    for (const message of known.parked ?? []) this.route(message);
  }

  #tellHome(news: LocationUpdate): void {
    const home = homeOf(this.world, news.id);
    if (home === this.channel.key) this.hear(news);
    else this.channel.write(home, news);
  }

  /** `moving` means that it has left the last place that we know, so news of it is on its way. */
  #nextHop(
    { to, hop = 0, tried = -1 }: Pick<Message, 'to' | 'hop' | 'tried'>,
    lastSeen: Pointer | undefined,
  ): { readonly at: ActorKey; readonly marks?: Pick<Message, 'hop' | 'tried'> } | 'gone' | 'moving' {
    const home = homeOf(this.world, to);
    const next = this.trace(to, hop);
    if (next === 'gone') return next;
    if (lastSeen && lastSeen.at !== this.channel.key && (next === 'unknown' || lastSeen.epoch > next.epoch))
      return { at: lastSeen.at, marks: { hop: lastSeen.epoch } };
    if (next === 'unknown') return { at: home };
    if (home !== this.channel.key) return { at: next.at, marks: { hop: next.epoch } };
    return next.epoch > tried ? { at: next.at, marks: { hop: next.epoch, tried: next.epoch } } : 'moving';
  }

  #park(message: Message): void {
    const away = this.#away.get(message.to)!;
    const parked = (away.parked ??= []);
    const bytes = (away.parkedBytes ?? totalWeight(parked)) + weightOf(message);
    const overflow = overflowOf(parked.length + 1, bytes, message.name === undeliverable);
    if (overflow) return this.bounce(message, overflow);
    parked.push(message);
    away.parkedBytes = bytes;
    this.#away.touch(message.to);
  }
}
