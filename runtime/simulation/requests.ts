import { attempt, choices, choose, failure, type Outcome, quote, SeamlineError } from '../base/error.ts';
import { checkFields } from '../base/value.ts';
import type { Entity } from '../entity/entity.ts';
import { answerOnce, type Answers } from '../messaging/answers.ts';
import { infoOf } from '../schema/location.ts';
import type { Handler } from '../schema/model.ts';
import { portalMessages } from '../systems/portals/messages.ts';
import type { Answer, Ask } from './signal.ts';
import type { Simulation } from './simulation.ts';

export const notFound = (id: string): Outcome =>
  failure(new SeamlineError('NotFound', `There is no entity ${quote(id)}. It has despawned, or never existed.`));

export function unknownMessage(name: string, of: string, names: Iterable<string>): SeamlineError {
  return new SeamlineError('UnknownName', `${quote(name)} is not a message of ${of}. ${choices(names)}`);
}

/** Answers scripts' asks to a container, its portals and its entities. The caller holds each answer for the commit. */
export class Requests {
  readonly #sim: Simulation;

  constructor(sim: Simulation) {
    this.#sim = sim;
  }

  answer(ask: Ask): Answer {
    const { address, name, payload } = ask;
    if (address.type === 'entity') return this.#askEntity(address.name, ask);
    const sim = this.#sim;
    const outcome = attempt(() => {
      if (address.type === 'portal') {
        const portals = new Map(sim.place.portals.map((portal) => [portal.id, portal]));
        const portal = choose(portals, address.portal, `a portal of ${quote(sim.place.id)}`);
        const message = choose(portalMessages, name, 'a message of a portal');
        const work = (): unknown => message(sim, portal, payload ?? {});
        return name === 'sys.describe' ? attempt(work) : this.#once(ask, () => attempt(work));
      }
      if (name === 'sys.describe') return { value: this.#describeContainer() };
      if (name === 'sys.entities')
        return { value: [...sim.entities.byId.values()].map((entity) => this.#describe(entity)) };
      if (name === 'sys.deadLetters') return { value: sim.router.deadLetters };
      if (name === 'sys.spawn') return this.#once(ask, () => this.#spawn(payload));
      throw unknownMessage(name, 'a container', ['sys.describe', 'sys.entities', 'sys.deadLetters', 'sys.spawn']);
    });
    return { outcome: outcome.error ? outcome : (outcome.value as Outcome) };
  }

  #spawn(payload: unknown): Outcome {
    const sim = this.#sim;
    // A script's mistake is the script's to hear of, and not an error in the host's log.
    let outcome: Outcome = {};
    sim.transactions.run(sim.self, undefined, 'sys.spawn', () => {
      outcome = attempt(() => {
        const { kind, ...init } = checkFields(payload, "sys.spawn's payload");
        return { id: sim.self.spawn(kind as string, init) };
      });
    });
    return outcome;
  }

  #askEntity(id: string, ask: Ask): Answer {
    const sim = this.#sim;
    const epitaph = this.#answers[ask.ticket.asker]?.outcomes[ask.ticket.number];
    if (epitaph) return { outcome: epitaph };
    if (!sim.inbox.has(id)) {
      const next = sim.router.trace(id, ask.hop);
      return next === 'gone' ? { outcome: notFound(id) } : { next };
    }
    const summoned = attempt(() => sim.inbox.summon(id));
    if (summoned.error) return { outcome: summoned };
    const entity = summoned.value as Entity;
    if (ask.name === 'sys.describe') return { outcome: { value: this.#describe(entity) } };

    const outcome = answerOnce((entity.answers ??= {}), ask.ticket, sim.now, () => this.#callEntity(entity, ask));
    sim.entities.save(entity);
    // An entity that this ask despawned cannot remember it.
    if (entity.status !== 'present') this.#once(ask, () => outcome);
    return { outcome };
  }

  #callEntity(entity: Entity, { name, payload }: Ask): Outcome {
    const sim = this.#sim;
    const call = entity.kind.messages.get(name);
    if (call) return sim.inbox.call(entity, name, call, entity.behaviour.messages.get(name)!, payload);
    const builtIn = entityMessages.get(name);
    if (builtIn) return sim.dispatch(entity, name, builtIn, payload);
    const names = [...entity.kind.messages.keys(), 'sys.describe', ...entityMessages.keys()];
    return failure(unknownMessage(name, entity.kind.name, names));
  }

  get #answers(): Answers {
    return (this.#sim.meta.get('answers') as Answers | undefined) ?? {};
  }

  #once({ ticket }: Ask, work: () => Outcome): Outcome {
    const answers = this.#answers;
    const outcome = answerOnce(answers, ticket, this.#sim.now, work);
    this.#sim.meta.set('answers', answers);
    return outcome;
  }

  #describe(entity: Entity): unknown {
    const sim = this.#sim;
    const { id, kind, epoch, state, ownerState, serverState, velocity, rotation, priority } = entity;
    return {
      id,
      kind: kind.name,
      location: kind.keyed ? null : sim.carriers.locationOf(entity),
      position: sim.positionOf(entity),
      velocity,
      rotation,
      state,
      ownerState,
      serverState,
      epoch,
      host: this.#sim.ports.host,
      identity: entity.player?.identity ?? null,
      party: entity.traits.party ?? null,
      priority,
      carrier: entity.seat?.carrier ?? null,
      asleep: entity.awakeIndex < 0,
    };
  }

  #describeContainer(): unknown {
    const { place, entities, channel, players } = this.#sim;
    return {
      ...infoOf(place),
      host: this.#sim.ports.host,
      entities: entities.byId.size,
      awake: entities.awakeCount,
      players: players.count,
      outbox: channel.unacknowledged,
      portals: place.portals.map((portal) => portal.id),
      ignoredPortals: place.ignoredPortals,
    };
  }
}

type Self = ReturnType<Simulation['selfOf']>;

const entityMessages = new Map<string, Handler>([
  ['sys.despawn', (self) => (self as Self).despawn()],
  [
    'sys.kick',
    (self, payload) => (self as Self).kick(checkFields(payload, 'The payload', ['reason']).reason as string),
  ],
  [
    'sys.teleport',
    (self, payload) => {
      const { location, container, position } = checkFields(payload, 'The payload', [
        'location',
        'container',
        'position',
      ]);
      return (self as Self).teleport((location ?? container ?? position) as string, position as never);
    },
  ],
]);
