import { attempt, choices, choose, failure, mustWait, type Outcome, quote, SeamlineError } from '../base/error.ts';
import { checkFields, isFields, noFields } from '../base/value.ts';
import type { Entity } from '../entity/entity.ts';
import { newRecord } from '../entity/record.ts';
import { identity, zero } from '../math/vector.ts';
import { answerOnce, type Answers, forgetExpired } from '../messaging/answers.ts';
import { kindOf } from '../schema/entity-id.ts';
import { infoOf } from '../schema/location.ts';
import type { Handler, KindModel } from '../schema/model.ts';
import type { ContainerDescription } from '../schema/protocol.ts';
import { parseStored } from '../schema/validate.ts';
import type { Portal } from '../topology/face.ts';
import { boundsAt } from '../topology/quadtree.ts';
import type { ContainerSelf } from './container-self.ts';
import type { EntitySelf } from './entity-self.ts';
import type { Uses } from './parts.ts';
import type { Answer, Ask } from './signal.ts';

type Deps = Uses<
  | 'meta'
  | 'entities'
  | 'channel'
  | 'router'
  | 'dispatcher'
  | 'inbox'
  | 'players'
  | 'riding'
  | 'portals'
  | 'waits'
  | 'lender'
  | 'land'
  | 'siblings'
>;

/** What a container that is split, or one of its pieces, adds to the answer for the whole. */
export interface Share {
  readonly description: ContainerDescription;
  readonly entities: readonly { readonly id: string; readonly epoch: number }[];
  /** The ids of those that lately went to a sibling. */
  readonly departures: readonly string[];
}

/** For the error when there is no payload. `spawn` checks one that there is. */
const spawnFields = ['kind', 'position', 'velocity', 'rotation', 'party', 'state', 'ownerState', 'serverState'];

export const notFound = (id: string): Outcome =>
  failure(new SeamlineError('NotFound', `There is no entity ${quote(id)}. It has despawned, or never existed.`));

/** The same for an ask and its repeats. */
export const keyOfAsk = ({ replyTo, id }: Ask): string => `ask ${replyTo} ${id}`;

export function unknownMessage(name: string, of: string, names: Iterable<string>): SeamlineError {
  return new SeamlineError('UnknownName', `${quote(name)} is not a message of ${of}. ${choices(names)}`);
}

const unknownTo = (kind: KindModel, name: string): Outcome =>
  failure(unknownMessage(name, kind.name, [...kind.messages.keys(), 'sys.describe', ...entityMessages.keys()]));

/** A keyed entity that has had no message, as it would begin. */
export const describeUnborn = (kind: KindModel, id: string): Outcome =>
  attempt(() => {
    const { state = {}, ownerState = {}, serverState = {}, epoch } = newRecord(kind, id, noFields, zero);
    const pose = { location: null, position: zero, velocity: zero, rotation: identity };
    const ties = { host: null, identity: null, party: null, carrier: null, lentTo: null };
    return {
      id,
      kind: kind.name,
      ...pose,
      state,
      ownerState,
      serverState,
      epoch,
      ...ties,
      priority: kind.priority,
      asleep: true,
    };
  });

/** Answers scripts' asks to a container, its portals and its entities. The caller holds each answer for the commit. */
export class Requests {
  /** What a script can have the container do. */
  readonly #acts = new Map<string, (self: ContainerSelf, payload: unknown) => unknown>([
    [
      'sys.spawn',
      (self, payload) => {
        const { kind, ...init } = checkFields(payload, "sys.spawn's payload", payload ? undefined : spawnFields);
        return { id: self.spawn(kind as string, init) };
      },
    ],
    ['sys.addPortal', (self, payload) => ({ address: self.addPortal(payload).address })],
    [
      'sys.removePortal',
      (self, payload) =>
        self.removePortal(this.#portal(checkFields(payload, 'The payload', ['id']).id as string).address),
    ],
  ]);

  constructor(private readonly deps: Deps) {}

  /** Gives `reply` the answer: at once, unless the entity that is asked is lent or has a handler waiting. */
  serve(ask: Ask, reply: (answer: Answer) => void): void {
    const { address, name } = ask;
    const again = (): void => this.serve(ask, reply);
    const isEntity = address.type === 'entity';
    if (isEntity && name === 'sys.describe' && this.deps.lender.readAfterLoan(address.name, keyOfAsk(ask), again))
      return;
    const answer = this.#isForShare(ask) ? { outcome: { value: this.#share(name) } } : this.answer(ask);
    if (!isEntity || !('outcome' in answer) || answer.outcome !== mustWait) return reply(answer);
    this.deps.waits.defer(this.deps.entities.byId.get(address.name)!, keyOfAsk(ask), again);
  }

  answer(ask: Ask): Answer {
    const { address, name, payload } = ask;
    if (address.type === 'entity') return this.#askEntity(address.name, ask);
    const deps = this.deps;
    const outcome = attempt(() => {
      if (address.type === 'portal') {
        const answerer = deps.portals.answererOf(this.#portal(address.portal), name);
        const work = (): unknown => answerer(payload);
        return name === 'sys.describe' ? attempt(work) : this.#once(ask, () => attempt(work));
      }
      if (name === 'sys.describe') return { value: this.#describeContainer() };
      if (name === 'sys.entities')
        return { value: [...deps.entities.byId.values()].map((entity) => this.#describe(entity)) };
      if (name === 'sys.deadLetters') return { value: deps.router.deadLetters };
      const act = this.#acts.get(name);
      if (act) return this.#once(ask, () => this.#act(name, (self) => act(self, payload)));
      throw unknownMessage(name, 'a container', [
        'sys.describe',
        'sys.entities',
        'sys.deadLetters',
        ...this.#acts.keys(),
      ]);
    });
    return { outcome: outcome.error ? outcome : (outcome.value as Outcome) };
  }

  #isForShare({ address, name, payload }: Ask): boolean {
    const { place, siblings } = this.deps;
    if (address.type !== 'container' || (name !== 'sys.describe' && name !== 'sys.entities')) return false;
    return place.path ? isFields(payload) && payload.isShare === true : siblings.isSplit;
  }

  #share(name: string): Share {
    const { entities, siblings } = this.deps;
    const describe = (entity: Entity): Share['entities'][number] =>
      name === 'sys.entities' ? (this.#describe(entity) as Entity) : { id: entity.id, epoch: entity.epoch };
    return {
      description: this.#describeContainer(),
      entities: [...entities.byId.values()].map(describe),
      departures: [...siblings.departures.keys()],
    };
  }

  forgetOldAnswers(): void {
    const answers = this.#answers;
    if (forgetExpired(answers, this.deps.clock.now)) this.deps.meta.set('answers', answers);
  }

  #portal(id: string): Portal {
    const { place, placement } = this.deps;
    const portals = new Map(placement.added.portalsOf(place).map((portal) => [portal.id, portal]));
    return choose(portals, id, `a portal of ${quote(place.id)}`);
  }

  #act(name: string, work: (self: ContainerSelf) => unknown): Outcome {
    // A script's mistake is the script's to hear of, and not an error in the host's log.
    let outcome: Outcome = {};
    this.deps.dispatcher.asContainer(name, (self) => void (outcome = attempt(() => work(self as ContainerSelf))));
    return outcome;
  }

  #askEntity(id: string, ask: Ask): Answer {
    const deps = this.deps;
    const remembered = this.#answers[ask.ticket.asker]?.outcomes[ask.ticket.number];
    if (remembered) return { outcome: remembered };
    if (!deps.inbox.has(id)) {
      const next = deps.router.trace(id, ask.hop);
      return next === 'gone' ? { outcome: notFound(id) } : { next };
    }
    const refusal = deps.entities.byId.has(id) ? undefined : this.#refuseToCreate(id, ask);
    if (refusal) return { outcome: refusal };
    const summoned = attempt(() => deps.inbox.summon(id));
    if (summoned.error) return { outcome: summoned };
    const entity = summoned.value as Entity;
    if (ask.name === 'sys.describe') return { outcome: { value: this.#describe(entity) } };

    if (ask.name === 'sys.locate') return { outcome: { value: deps.place.key } };
    const outcome = answerOnce((entity.answers ??= {}), ask.ticket, deps.clock.now, () =>
      this.#callEntity(entity, ask),
    );
    deps.entities.save(entity);
    // An entity that this ask despawned cannot remember it.
    if (entity.status !== 'present') this.#once(ask, () => outcome);
    return { outcome };
  }

  /** A keyed entity is not brought to life by an ask that only reads, or that it could not take. */
  #refuseToCreate(id: string, { name, payload }: Ask): Outcome | undefined {
    if (name === 'sys.despawn') return undefined;
    const kind = this.deps.world.kinds.get(kindOf(id))!;
    if (name === 'sys.describe') return describeUnborn(kind, id);
    const call = kind.messages.get(name);
    if (!call) return name.startsWith('sys.') ? notFound(id) : unknownTo(kind, name);
    const parsed = attempt(() => parseStored(call.payload, payload, `${name}'s payload`));
    return parsed.error && parsed;
  }

  #callEntity(entity: Entity, { name, payload }: Ask): Outcome {
    const deps = this.deps;
    const call = entity.kind.messages.get(name);
    if (call) return deps.inbox.call(entity, name, call, entity.behaviour.messages.get(name)!, payload);
    const builtIn = entityMessages.get(name);
    if (builtIn) return deps.dispatcher.dispatch(entity, name, builtIn, payload);
    return unknownTo(entity.kind, name);
  }

  get #answers(): Answers {
    return (this.deps.meta.get('answers') as Answers | undefined) ?? {};
  }

  #once({ ticket }: Ask, work: () => Outcome): Outcome {
    const answers = this.#answers;
    const outcome = answerOnce(answers, ticket, this.deps.clock.now, work);
    this.deps.meta.set('answers', answers);
    return outcome;
  }

  #describe(entity: Entity): unknown {
    const deps = this.deps;
    const { id, kind, epoch, state, ownerState, serverState, velocity, rotation, priority } = entity;
    return {
      id,
      kind: kind.name,
      location: kind.keyed ? null : deps.riding.locationOf(entity),
      position: deps.positionOf(entity),
      velocity,
      rotation,
      state,
      ownerState,
      serverState,
      epoch,
      host: this.deps.ports.host,
      identity: entity.player?.identity ?? null,
      party: entity.traits.party ?? null,
      priority,
      carrier: entity.seat?.carrier ?? null,
      asleep: entity.awakeIndex < 0,
      lentTo: entity.traits.lien?.holder.borrower ?? null,
    };
  }

  #describeContainer(): ContainerDescription {
    const { place, placement, entities, channel, players } = this.deps;
    return {
      ...(place.path
        ? { id: place.name, scopeKey: place.scopeKey, ...boundsAt(infoOf(place), place.path) }
        : infoOf(place)),
      host: this.deps.ports.host,
      entities: entities.byId.size,
      awake: entities.awakeCount,
      frozen: this.deps.land.isFrozen,
      players: players.count,
      outbox: channel.unacknowledged,
      portals: this.deps.placement.added.portalsOf(place).map((portal) => portal.id),
      ignoredPortals: place.ignoredPortals,
      pieces: place.path ? [] : placement.splits.piecesOf(place).map((piece) => piece.place.name),
    };
  }
}

const entityMessages = new Map<string, Handler>([
  ['sys.despawn', (self) => (self as EntitySelf).despawn()],
  [
    'sys.kick',
    (self, payload) => (self as EntitySelf).kick(checkFields(payload, 'The payload', ['reason']).reason as string),
  ],
  [
    'sys.teleport',
    (self, payload) => {
      const known = ['location', 'container', 'scopeKey', 'part', 'afresh', 'position'];
      const { location, container, position, ...instance } = checkFields(payload, 'The payload', known);
      const isInstance = Object.values(instance).some((value) => value !== undefined);
      if (isInstance && (location ?? container) !== undefined)
        throw new SeamlineError('BadValue', 'Give one of location, container, or scopeKey and part.');
      const to = isInstance ? { part: undefined, ...instance } : (location ?? container ?? position);
      return (self as EntitySelf).teleport(to as string, position as never);
    },
  ],
]);
