import { type ActorKey, isSessionKey } from '../base/actor-key.ts';
import type { Problem } from '../base/error.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import { bornAt, homeOf, kindOf } from '../schema/entity-id.ts';
import type { WorldModel } from '../schema/model.ts';
import type { DeadLetter, Returned } from '../schema/protocol.ts';
import { DeadLetters } from './dead-letters.ts';
import { isLoanAnswer, isLoanMail, type LoanMail } from './loan.ts';
import {
  type Addressed,
  type DeadLetterNews,
  type Delivered,
  type DirectoryMail,
  type Disowned,
  type EntityMail,
  isEntityMail,
  type LocationUpdate,
  type Message,
  type Run,
} from './message.ts';
import { heirHop, heirOf, Orphans } from './orphans.ts';
import type { Outgoing } from './outgoing.ts';
import type { ReliableChannel } from './reliable-channel.ts';
import { Sequencer } from './sequencer.ts';
import { overflowOf, totalWeight, weightOf } from './weight.ts';

export type { DeadLetter };

export const undeliverable = 'sys.undeliverable';

const congested = 'too much undelivered mail waits on the way to the entity';

/** Forwarding pointers only save a trip through the entity's home, so the oldest can go. */
const maxPointers = 4096;

export interface Pointer {
  readonly at: ActorKey;
  readonly epoch: number;
}

/** An entity that was born here and lives elsewhere, with the mail that missed it there. */
interface Away extends Pointer {
  parked?: EntityMail[];
  parkedBytes?: number;
}

type Outbox = Pick<
  ReliableChannel<EntityMail | DirectoryMail>,
  'key' | 'checkpoint' | 'write' | 'isFull' | 'unacknowledged'
>;

export interface RouterPorts {
  has(id: string): boolean;
  deliver(message: Message): void;
  /** Also for an entity that does not exist. */
  lend(mail: LoanMail): void;
  /** Where the entity was last seen, if it is in sight. */
  sighted?(id: string): Pointer | undefined;
  /** Returns whether another actor is to keep this dead letter. */
  forward?(returned: Returned, from: string | undefined): boolean;
  now(): number;
  report(problem: Problem): void;
}

const weightOfMail = (mail: EntityMail): number =>
  mail.type === 'message' ? weightOf(mail) + totalWeight(mail.rest) : weightOf({});

/** Gets a message to its entity, or back to its sender. It is also the directory of the entities born here. */
export class Router {
  readonly outgoing: Outgoing;
  readonly #sequencer: Sequencer;
  readonly #away: Table<string, Away>;
  /** The last epochs of entities that despawned here with mail in flight. Their homes point here until it is done. */
  readonly #lingering: Table<string, number>;
  readonly #dead: DeadLetters;
  readonly #orphans: Orphans;
  readonly #pointers = new Map<string, Pointer>();

  constructor(
    private readonly world: WorldModel,
    ledger: Ledger,
    private readonly channel: Outbox,
    private readonly residents: RouterPorts,
  ) {
    this.#away = ledger.table('away');
    this.#lingering = ledger.table('lingering');
    this.#orphans = new Orphans(channel.key, ledger, (heir) => channel.checkpoint(heir));
    this.#sequencer = new Sequencer(ledger, ([first, ...rest]) =>
      this.route(rest.length > 0 ? { ...first, origin: channel.key, rest } : { ...first, origin: channel.key }, true),
    );
    this.outgoing = this.#sequencer.outgoing;
    this.#dead = new DeadLetters(ledger, (problem) => residents.report(problem));
  }

  get deadLetters(): DeadLetter[] {
    return this.#dead.all;
  }

  /** Whether no entity depends on it. */
  get isEmpty(): boolean {
    return this.#away.rows.size + this.#lingering.rows.size === 0 && this.outgoing.isEmpty;
  }

  /** Where to look next for an entity that is not here. Only its home, or where it ended, can say `gone`. */
  trace(id: string, hop: number): Pointer | 'gone' | 'unknown' {
    const next = this.#trace(id, hop, this.#directoryOf(id, hop === heirHop));
    const isSentOn = next === 'unknown' && homeOf(this.world, id) === this.channel.key && this.#orphans.isAdopted;
    return isSentOn && hop < heirHop ? { at: heirOf(this.channel.key), epoch: heirHop } : next;
  }

  #trace(id: string, hop: number, directory: ActorKey): Pointer | 'gone' | 'unknown' {
    if (directory === this.channel.key) {
      const known = this.#away.get(id);
      return known ? { at: known.at, epoch: known.epoch } : 'gone';
    }
    if (this.#lingering.rows.has(id)) return 'gone';
    const pointer = this.#pointers.get(id);
    return pointer && pointer.epoch > hop ? pointer : 'unknown';
  }

  /** Sends a handler's message, behind any that its sender has in flight to that entity. Follow it with `flush`. */
  send(message: Message): void {
    if (message.from === undefined) this.route(message, true);
    else if (this.isBlocked(message.to, message.from)) this.bounce(message, congested);
    else this.#sequencer.add(message);
  }

  flush(): void {
    this.#sequencer.flush();
  }

  /** Takes mail a step on, in no order with other mail. Only its first step may go by where the entity was sighted. */
  route(mail: EntityMail, isFirstStep = false): void {
    if (mail.type === 'delivered') return this.#routeDelivered(mail);
    if (isLoanMail(mail)) return this.#routeLoan(mail, isFirstStep);
    if (this.residents.has(mail.to)) return this.#settle(mail);
    const next = this.#nextHop(mail, isFirstStep ? this.residents.sighted?.(mail.to) : undefined);
    if (next === 'gone') this.#refuse(mail);
    else if (next === 'moving') this.#park(mail);
    // What waits behind a run was given its room when it was sent, and must not now turn that run back.
    else if (this.channel.isFull(next.at, isFirstStep ? undefined : this.outgoing.backlogOf(mail.to)))
      this.#settle(mail, congested);
    else this.channel.write(next.at, next.marks ? { ...mail, ...next.marks } : mail);
  }

  /** For mail to an actor that does not exist, or no longer does. */
  takeBack(mail: { readonly type: string }, to: ActorKey, hasHeir: boolean): void {
    if (mail.type === 'buried') return this.#dead.purge({ ...(mail as DeadLetterNews), isLate: true });
    if (isLoanAnswer(mail) && mail.type === 'lent') this.route({ type: 'return', to: mail.id, loan: mail.loan });
    if (mail.type === 'whereabouts' && hasHeir) {
      this.#orphans.hear({ home: to, before: bornAt((mail as LocationUpdate).id) + 1 });
      this.#tellHome(mail as LocationUpdate);
    }
    if (!isEntityMail(mail)) return;
    if (to !== homeOf(this.world, mail.to)) this.route(mail);
    else if (hasHeir) this.route({ ...mail, isOrphan: true });
    else this.#refuse(mail);
  }

  /**
   * Leaves the entities that were born here before `now` to this container's heir. None of them may be here, or on its
   * way from here, since the heir's mail would not stay behind it.
   */
  disown(now: number): void {
    const before = Math.floor(now);
    const left = [...this.#away.rows].filter(([id]) => bornAt(id) < before);
    for (const [id, { at, epoch }] of left) {
      this.#away.delete(id);
      this.channel.write(heirOf(this.channel.key), { type: 'adopt', id, at, epoch });
    }
    this.#orphans.disown(before);
    for (const [, { parked = [] }] of left) for (const mail of parked) this.route(mail);
  }

  /** What the next container should know of the homes of these entities. Nothing, as a rule. */
  disownedAmong(ids: readonly string[]): Disowned[] | undefined {
    const homes = ids.flatMap((id) => (this.#orphans.has(id, homeOf(this.world, id)) ? homeOf(this.world, id) : []));
    return homes.length > 0 ? [...new Set(homes)].map((home) => this.#orphans.newsOf(home)) : undefined;
  }

  #refuse(mail: EntityMail): void {
    if (mail.type === 'message') this.#settle(mail, 'the entity does not exist');
    else if (isLoanMail(mail)) this.residents.lend(mail);
  }

  /** Whether there is no room for a message: behind its sender's earlier ones, or in the outbox. */
  isBlocked(to: string, from?: string): boolean {
    if (from !== undefined && this.outgoing.has(from, to) && this.outgoing.isFull(to)) return true;
    if (this.channel.unacknowledged === 0 || this.residents.has(to)) return false;
    const next = this.#nextHop({ to }, this.residents.sighted?.(to));
    return typeof next === 'object' && this.channel.isFull(next.at, this.outgoing.backlogOf(to));
  }

  bounce({ to, name, payload, given, version, doublings, from }: Message, reason: string): void {
    if (name === undeliverable) return this.bury(payload as Returned, to);
    const returned: Returned = { message: `${kindOf(to)}.${name}`, to, payload, reason };
    if (from === undefined) this.bury(returned, undefined);
    // `given` and `version` go on describing the payload inside.
    else this.route({ type: 'message', to: from, name: undeliverable, payload: returned, given, version, doublings });
  }

  bury(returned: Returned, from: string | undefined): void {
    if (this.residents.forward?.(returned, from)) return;
    this.#dead.add(returned, from, this.residents.now());
    for (const id of [from, returned.to]) {
      if (id === undefined) continue;
      const home = homeOf(this.world, id);
      if (isSessionKey(home) && home !== this.channel.key && this.#dead.isNews(id))
        this.channel.write(home, { type: 'buried', id });
    }
  }

  /** Call it after the handover is written, so that mail which follows the pointer arrives behind the entity. */
  departed(id: string, pointer: Pointer): void {
    this.outgoing.remove(id);
    if (this.#isHomeOf(id)) return this.#away.set(id, pointer);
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
    if (this.outgoing.has(id) && !this.#isHomeOf(id)) this.#lingering.set(id, epoch);
    else this.#tellHome({ type: 'whereabouts', id, epoch });
  }

  hear(mail: DirectoryMail, from: ActorKey): void {
    if (mail.type === 'purge') return this.#dead.purge(mail);
    if (mail.type === 'buried') return;
    if (mail.type === 'disowned') return this.#orphans.hear(mail);
    if (mail.type === 'adopt') return this.#away.set(mail.id, { at: mail.at, epoch: mail.epoch });
    if (this.redirect(mail.id, from)) this.#tellHome(mail);
    else this.#note(mail);
  }

  /** For mail that has come about an entity. If this home has left it to its heir, says so, and tells the sender. */
  redirect(id: string, from: ActorKey): boolean {
    const { key } = this.channel;
    if (!this.#orphans.has(id, key) || homeOf(this.world, id) !== key) return false;
    if (this.#orphans.isAdopted) this.channel.write(from, this.#orphans.newsOf(key));
    return true;
  }

  /** News from different containers comes in any order: it never adds an entry, and never lowers an epoch. */
  #note({ id, epoch, at }: LocationUpdate): void {
    const known = this.#away.get(id);
    if (!known || epoch < known.epoch) return;
    if (at === undefined || at === this.channel.key) this.#away.delete(id);
    else if (epoch > known.epoch) this.#away.set(id, { at, epoch });
    else return;
    for (const mail of known.parked ?? []) this.route(mail);
  }

  /** Ends a run's journey: delivers its messages, or with a reason, bounces them. */
  #settle({ origin, rest = [], ...first }: Run, reason?: string): void {
    for (const message of [first, ...rest]) {
      if (reason === undefined) this.residents.deliver(message);
      else this.bounce(message, reason);
    }
    if (origin === undefined) return;
    const delivered = { type: 'delivered', to: first.from!, receiver: first.to } as const;
    if (origin === this.channel.key || this.outgoing.has(delivered.to, delivered.receiver)) this.route(delivered);
    else this.channel.write(origin, delivered);
  }

  /** There is one for each run, so it needs no limit of its own, and it is never turned back. */
  #routeDelivered(mail: Delivered): void {
    const { to, receiver } = mail;
    if (this.outgoing.has(to, receiver)) {
      this.#sequencer.release(to, receiver);
      const epoch = this.#lingering.get(to);
      if (epoch === undefined || this.outgoing.has(to)) return;
      this.#lingering.delete(to);
      return this.despawned(to, epoch);
    }
    const next = this.residents.has(to) ? 'gone' : this.#nextHop(mail);
    if (next === 'moving') this.#park(mail);
    else if (next !== 'gone') this.channel.write(next.at, { ...mail, ...next.marks });
  }

  /** A borrower asks only while its outbox has room, and a return must never be turned back. */
  #routeLoan(mail: LoanMail, isFirstStep: boolean): void {
    const sighted = isFirstStep ? this.residents.sighted?.(mail.to) : undefined;
    const next = this.residents.has(mail.to) ? undefined : this.#nextHop(mail, sighted);
    if (next === 'moving') this.#park(mail);
    else if (typeof next === 'object') this.channel.write(next.at, { ...mail, ...next.marks });
    else this.residents.lend(mail);
  }

  #tellHome(news: LocationUpdate): void {
    const home = this.#directoryOf(news.id);
    if (home === this.channel.key) this.#note(news);
    else this.channel.write(home, news);
  }

  /** The entity's home, or that one's heir. */
  #directoryOf(id: string, isOrphan = false): ActorKey {
    const home = homeOf(this.world, id);
    const isAdoptedHere = home !== this.channel.key && this.#away.rows.has(id);
    return isOrphan || isAdoptedHere || this.#orphans.has(id, home) ? heirOf(home) : home;
  }

  #isHomeOf(id: string): boolean {
    return this.#directoryOf(id) === this.channel.key;
  }

  /** `moving` means that it has left the last place that we know, so news of it is on its way. */
  #nextHop(
    { to, hop = 0, tried = -1, isOrphan }: Addressed,
    lastSeen?: Pointer,
  ): { readonly at: ActorKey; readonly marks?: Omit<Addressed, 'to'> } | 'gone' | 'moving' {
    const home = this.#directoryOf(to, isOrphan);
    const next = this.#trace(to, hop, home);
    if (next === 'gone') return next;
    if (lastSeen && lastSeen.at !== this.channel.key && (next === 'unknown' || lastSeen.epoch > next.epoch))
      return { at: lastSeen.at, marks: { hop: lastSeen.epoch } };
    if (next === 'unknown')
      return home === homeOf(this.world, to) ? { at: home } : { at: home, marks: { isOrphan: true } };
    if (home !== this.channel.key) return { at: next.at, marks: { hop: next.epoch } };
    return next.epoch > tried ? { at: next.at, marks: { hop: next.epoch, tried: next.epoch } } : 'moving';
  }

  #park(mail: EntityMail): void {
    const away = this.#away.get(mail.to)!;
    const parked = (away.parked ??= []);
    const bytes = (away.parkedBytes ?? parked.reduce((sum, each) => sum + weightOfMail(each), 0)) + weightOfMail(mail);
    if (mail.type === 'message') {
      const overflow = overflowOf(parked.length + 1, bytes, mail.name === undeliverable);
      if (overflow) return this.#settle(mail, overflow);
    }
    parked.push(mail);
    away.parkedBytes = bytes;
    this.#away.touch(mail.to);
  }
}
