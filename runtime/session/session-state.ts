import type { ActorKey } from '../base/actor-key.ts';
import { choices, failure, type Outcome, type Problem, quote, SeamlineError } from '../base/error.ts';
import type { Random } from '../base/random.ts';
import { checkFields, type Fields, freeze, noFields } from '../base/value.ts';
import type { Image, Ledger, Table } from '../durable/ledger.ts';
import { lastMessageAt, waiting } from '../entity/pending.ts';
import {
  type EntityRecord,
  initFields,
  newRecord,
  type Player,
  poseOf,
  positionIn,
  readStored,
  rotationIn,
  velocityIn,
} from '../entity/record.ts';
import { checkVector } from '../math/check.ts';
import { add, subtract, type Vec3, zero } from '../math/vector.ts';
import { answerOnce, type Ticket } from '../messaging/answers.ts';
import type { ChannelPorts } from '../messaging/channel-ports.ts';
import { Lender } from '../messaging/lender.ts';
import { isDirectoryMail, isEntityMail, isHurried, type Message } from '../messaging/message.ts';
import { ReliableChannel } from '../messaging/reliable-channel.ts';
import { Router, undeliverable } from '../messaging/router.ts';
import { overflowOf, totalWeight, weightOf } from '../messaging/weight.ts';
import { kindOf, newId } from '../schema/entity-id.ts';
import { type Location, locationIn, makeLocation, readSavedLocation } from '../schema/location.ts';
import type { GameModel } from '../schema/model.ts';
import type { Envelope, Handover } from '../simulation/envelope.ts';
import type { Place } from '../topology/place.ts';
import type { PlacementView } from '../topology/placement-view.ts';
import { Erasure } from './erasure.ts';
import { storedLendable } from './stored-lendable.ts';

export interface SessionPorts extends ChannelPorts<Envelope> {
  readonly placement: PlacementView;
  readonly random: Random;
  report(problem: Problem): void;
  /** The pawn has come back from the world. */
  returned(): void;
  kicked(reason: string): void;
}

export interface Account {
  readonly identity: string;
  readonly pawn: string;
  readonly login: number;
  /** The latest login's. No other may resume. */
  readonly client: string;
  /** The latest login's, which the pawn is given as it enters the world. */
  readonly claims?: Fields;
  /** Why that client may not resume either. */
  readonly kicked?: string;
  /** When the latest guest token expires, in run time. Null once the game has authenticated the player. */
  readonly guestUntil?: number | null;
  /** While the pawn is here: where it goes back to, and the life of that scope when it left. */
  readonly saved?: { readonly location: Location; readonly life: number };
}

/** Whether a session's journal shows its pawn in the world, or this client as the last to have been let in. */
export function isPlayer(image: Image, client: string): boolean {
  const account = image.get('meta')?.get('account') as Account | undefined;
  return account !== undefined && (account.saved === undefined || account.client === client);
}

export interface Landing {
  readonly place: Place;
  /** Only if it is not where the pawn was. */
  readonly position?: Vec3;
}

/** For a pawn whose destination was removed before it got there. It goes to where a new player starts. */
const nowhere = { location: makeLocation('', '', zero, [0, 0, 0, 1]), life: -1 };

/** What a session keeps: a player's pawn and its companions while they are offline, and where they are otherwise. */
export class SessionState {
  readonly channel: ReliableChannel<Envelope>;
  readonly router: Router;
  readonly lender: Lender;
  readonly erasure: Erasure;
  readonly #meta: Table<'account', Account>;
  readonly #stored: Table<string, EntityRecord>;
  /** The weight of what waits for each stored entity that has had mail. */
  readonly #pendingBytes = new Map<string, number>();

  constructor(
    private readonly game: GameModel,
    key: ActorKey,
    ledger: Ledger,
    private readonly ports: SessionPorts,
  ) {
    this.#meta = ledger.table('meta');
    this.#stored = ledger.table('stored');
    this.channel = new ReliableChannel<Envelope>(key, ledger, ports, {
      isHurried,
      open: (envelope, from) => this.#open(envelope, from),
      returned: (envelope, to, hasHeir) =>
        envelope.type === 'handover'
          ? this.#receive({ ...envelope, logout: nowhere })
          : this.router.takeBack(envelope, to, hasHeir),
    });
    this.router = new Router(game.world, ledger, this.channel, {
      has: (id) => this.has(id),
      deliver: (message) => this.#deliver(message),
      lend: (mail) => this.lender.open(mail),
      now: () => ports.now(),
      report: (problem) => ports.report(problem),
    });
    this.lender = new Lender({
      find: (id) => (this.has(id) ? storedLendable(game, this.#stored, id) : undefined),
      answer: (to, answer) => this.channel.write(to, answer),
      now: () => ports.now(),
    });
    this.erasure = new Erasure(game, ledger, this, this.#stored);
  }

  get account(): Account | undefined {
    return this.#meta.get('account');
  }

  get isPawnHere(): boolean {
    return this.account?.saved !== undefined;
  }

  /** The container that last reported having the pawn. */
  get pawnAt(): ActorKey | undefined {
    const trace = this.account && this.router.trace(this.account.pawn, 0);
    return typeof trace === 'object' ? trace.at : undefined;
  }

  has(id: string): boolean {
    return this.#stored.rows.has(id);
  }

  record(id: string): EntityRecord | undefined {
    return this.#stored.get(id);
  }

  /** Gives the next commit something to write. */
  touch(): void {
    this.#meta.touch('account');
  }

  /** Runs `work` unless the entity remembers its outcome for this ticket. */
  answerOnce(id: string, ticket: Ticket, work: () => Outcome): Outcome {
    const { answers = {} } = this.#stored.get(id)!;
    const outcome = answerOnce(answers, ticket, this.ports.now(), work);
    this.#stored.set(id, { ...this.#stored.get(id)!, answers });
    return outcome;
  }

  /** The saved location of a pawn or companion that is here. */
  locationOf({ id, pose }: EntityRecord): Location {
    const location = readSavedLocation(this.account!.saved!.location);
    if (id === this.account!.pawn) return location;
    return makeLocation(location.scopeKey, location.containerId, positionIn(pose), rotationIn(pose));
  }

  #deliver(message: Message): void {
    if (this.#isDropped(message.to, message.name)) return;
    const { error } = this.keep(message);
    if (error) this.router.bounce(message, error.message);
  }

  /** Mail for an offline pawn waits with it. */
  keep(message: Omit<Message, 'type'>): Outcome {
    const { to, name } = message;
    const record = this.#stored.get(to)!;
    const pending = record.pending ?? [];
    const before = this.#pendingBytes.get(to) ?? totalWeight(pending);
    const bytes = before + weightOf(message);
    const overflow = overflowOf(pending.length + 1, bytes, name === undeliverable);
    this.#pendingBytes.set(to, overflow ? before : bytes);
    if (overflow) return failure(new SeamlineError('LimitReached', `${overflow} while it is offline`));
    const due = Math.max(0, lastMessageAt(pending));
    const index = pending.findLastIndex((item) => !item.isTimer || item.due <= due) + 1;
    this.#stored.set(to, { ...record, pending: pending.toSpliced(index, 0, waiting(due, message)) });
    return {};
  }

  /** Throws, and changes nothing, if the game cannot make the player's pawn or load it. False means to try again soon. */
  logIn(identity: string, claims: Fields, client: string, tokenUntil: number | undefined): boolean {
    for (const record of this.#stored.rows.values()) readStored(this.game, record);
    const account = this.account ?? this.#enrol(identity, claims);
    if (!account) return false;
    const guestUntil = account.guestUntil === null ? null : (tokenUntil ?? null);
    this.#meta.set('account', { ...account, login: account.login + 1, client, claims, kicked: undefined, guestUntil });
    return true;
  }

  /**
   * Where the pawn was, if that still exists and is to be trusted; otherwise where a new player starts.
   * Nothing while this host waits to hear about that place.
   */
  landing(trustSaved: boolean): Landing | undefined {
    const { placement } = this.ports;
    const { saved, identity, claims = noFields } = this.account!;
    const location = readSavedLocation(saved!.location);
    if (!placement.knowsLocation(location)) return undefined;
    const place = placement.resolve(location);
    const isUsable = place && saved!.life === placement.lifeOf(place.scopeKey) && !placement.quarantined.has(place.key);
    return trustSaved && isUsable ? { place } : this.#start(identity, claims);
  }

  /** Hands the pawn and its companions to the world. */
  dispatch({ place, position }: Landing): void {
    const erasure = this.erasure.send();
    // What its last client said on the way out must not reach a pawn that is sent to be erased.
    const account = erasure ? { ...this.account!, login: this.account!.login + 1 } : this.account!;
    const stored = this.#stored.get(account.pawn)!;
    const pawn = erasure ? { ...stored, traits: { ...stored.traits, erasure } } : stored;
    const shift = position ? subtract(position, positionIn(pawn.pose)) : zero;
    const { login, client, claims } = account;
    const commands = pawn.player!.client === client ? {} : { applied: 0, outcomes: [] };
    const player: Player = { ...pawn.player!, ...commands, login, client, claims, silentMs: 0, lastInput: 0 };
    const companions = [...this.#stored.rows.values()].filter((record) => record !== stored);
    const entities = [{ ...pawn, player }, ...companions].map((record) => ({
      ...record,
      epoch: record.epoch + 1,
      outgoing: this.router.outgoing.rowsOf(record.id),
      pose: poseOf(add(positionIn(record.pose), shift), velocityIn(record.pose), rotationIn(record.pose)),
    }));
    this.channel.write(place.key, { type: 'handover', tick: this.ports.tick(), entities, login: true });
    for (const { id, epoch } of entities) {
      this.#stored.delete(id);
      this.#pendingBytes.delete(id);
      this.lender.departed(id);
      this.router.departed(id, { at: place.key, epoch });
    }
    this.#meta.set('account', { ...account, saved: undefined });
  }

  #start(identity: string, claims: Fields): (Required<Landing> & { readonly init: Fields }) | undefined {
    const { placement } = this.ports;
    const { container, ...init } = checkFields(this.game.firstJoin!(identity, freeze(claims)), "firstJoin's result", [
      'container',
      ...initFields,
    ]);
    if (!placement.knowsId(container as string)) return undefined;
    const place = placement.byId(container as string);
    if (!place || place.shape === 'shard') {
      throw new SeamlineError(
        'BadWorld',
        `firstJoin gave the container ${quote(container)}. ${choices(this.game.world.containers.keys())}`,
      );
    }
    return { place, position: checkVector(init.position ?? zero, "firstJoin's position"), init };
  }

  #enrol(identity: string, claims: Fields): Account | undefined {
    const kind = this.game.world.pawn!;
    const start = this.#start(identity, claims);
    if (!start) return undefined;
    const { place, position, init } = start;
    const id = newId(kind.name, this.channel.key, this.ports.now(), this.ports.random);
    const player: Player = {
      identity,
      login: 0,
      client: '',
      applied: 0,
      outcomes: [],
      lastInput: 0,
      inputs: [],
      silentMs: 0,
    };
    const record = { ...newRecord(kind, id, init, position), player };
    this.#stored.set(id, record);
    const location = locationIn(place, position, rotationIn(record.pose));
    const saved = { location, life: this.ports.placement.lifeOf(place.scopeKey) };
    return { identity, pawn: id, login: 0, client: '', saved };
  }

  #isDropped(id: string, message: string): boolean {
    return this.game.world.kinds.get(kindOf(id))?.messages.get(message)?.offline === 'drop';
  }

  #open(envelope: Envelope, from: ActorKey): void {
    if (isEntityMail(envelope)) this.router.route(envelope);
    else if (envelope.type === 'buried') this.erasure.noteBuried(envelope.id, from);
    else if (isDirectoryMail(envelope)) this.router.hear(envelope, from);
    else if (envelope.type === 'handover') this.#receive(envelope);
    else if (envelope.type === 'kick') {
      this.#meta.set('account', { ...this.account!, kicked: envelope.reason });
      this.ports.kicked(envelope.reason);
    }
  }

  #receive({ entities, logout }: Handover): void {
    this.#meta.set('account', { ...this.account!, saved: logout });
    for (const { outgoing = [], ...record } of entities) {
      const pending = record.pending?.filter(({ name, isTimer }) => isTimer || !this.#isDropped(record.id, name));
      this.#stored.set(record.id, pending ? { ...record, pending } : record);
      for (const row of outgoing) this.router.outgoing.add(row);
    }
    for (const { id, epoch } of entities) this.router.arrived(id, epoch);
    this.erasure.returned();
    this.ports.returned();
  }
}
