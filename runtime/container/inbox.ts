import type { Entity } from '../entity/entity.ts';
import { homeOf, kindOf } from '../entity/id.ts';
import { newRecord, type Pending, pendingOf } from '../entity/record.ts';
import { attempt, failure, messageOf, type Outcome, quote, SeamlineError } from '../error.ts';
import { limits } from '../limits.ts';
import type { Message } from '../mail/letter.ts';
import { type Residents, undeliverable } from '../mail/router.ts';
import { zero } from '../space/vector.ts';
import { parse } from '../state/schema.ts';
import { freeze, noFields } from '../state/value.ts';
import type { Call, Handler } from '../world/model.ts';
import type { Simulation } from './simulation.ts';
import { refuseAsync } from './turns.ts';

/**
 * Gives messages to the entities here. Each waits with its entity for the next tick, whether it came from this
 * container or another, so that placement does not show.
 */
export class Inbox implements Residents {
  readonly #sim: Simulation;
  readonly now = (): number => this.#sim.now;
  readonly report: Residents['report'] = (problem) => this.#sim.ports.report(problem);

  constructor(sim: Simulation) {
    this.#sim = sim;
  }

  has(id: string): boolean {
    const { entities, place, world } = this.#sim;
    return entities.byId.has(id) || (place.shape === 'shard' && homeOf(world, id) === place.key);
  }

  /** The entity, for an id that `has` knows. A keyed one comes to life here. */
  summon(id: string): Entity {
    const sim = this.#sim;
    const living = sim.entities.byId.get(id);
    if (living) return living;
    const born = sim.admit(newRecord(sim.world.kinds.get(kindOf(id))!, id, noFields, zero));
    if (born.status !== 'present') throw new SeamlineError('NotFound', `${quote(id)} despawned as it spawned.`);
    return born;
  }

  deliver(message: Message): void {
    const sim = this.#sim;
    const { to, name, payload, from } = message;
    const { value, error } = attempt(() => this.summon(to));
    if (error) return sim.router.bounce(message, error.message);
    const entity = value as Entity;
    if (entity.pending.length >= limits.pendingPerEntity) {
      return sim.router.bounce(message, `${limits.pendingPerEntity} messages and timers already wait for the entity`);
    }
    this.enqueue(entity, pendingOf(sim.now, name, payload, from));
  }

  enqueue(entity: Entity, item: Pending): void {
    if (entity.status !== 'present') return this.giveBack(entity, item, 'the entity has despawned');
    this.#sim.agenda.add(entity, item);
    this.#sim.entities.saveTimers(entity);
  }

  readonly open = (entity: Entity, item: Pending): void => {
    const sim = this.#sim;
    const isBounce = item.name === undeliverable;
    const handler = isBounce ? entity.behaviour.undeliverable : entity.behaviour.messages.get(item.name);
    sim.entities.saveTimers(entity);
    if (!handler) return this.giveBack(entity, item, `${entity.kind.name} has no such message`, true);
    const { error } = sim.rouse(entity, isBounce ? 'undeliverable' : item.name, handler, freeze(item.payload));
    if (error) this.giveBack(entity, item, `its handler failed: ${error.message}`, true);
  };

  /** A timer ends with its entity, so it goes back only when its handler has failed. */
  giveBack(entity: Entity, { name, payload, from, isTimer }: Pending, reason: string, evenTimer = false): void {
    if (isTimer && !evenTimer) return;
    const message = { type: 'message', to: entity.id, name, payload, from } as const;
    // A tick later, the same message would have brought a keyed entity back to life.
    if (entity.kind.keyed && !evenTimer) this.deliver(message);
    else this.#sim.router.bounce(message, reason);
  }

  /** Runs a command or an ask now, checking its payload before and its reply as part of the transaction. */
  call(entity: Entity, name: string, call: Call, handler: Handler, payload: unknown, isForPlayer = false): Outcome {
    const parsed = attempt(() => parse(call.payload, payload, `${name}'s payload`));
    if (parsed.error) return parsed;
    const answering: Handler = (self, detail) => {
      const reply = handler(self, detail);
      refuseAsync(reply, name);
      try {
        return call.reply && parse(call.reply, reply, `${name}'s reply`);
      } catch (error) {
        throw new SeamlineError('HandlerFailed', messageOf(error));
      }
    };
    this.#sim.entities.save(entity);
    const outcome = this.#sim.rouse(entity, name, answering, parsed.value);
    if (!isForPlayer || !outcome.error || outcome.error.code === 'Refused') return outcome;
    // What a handler throws by accident can hold the server's secrets. The log has it; the player gets the fact.
    return failure(new SeamlineError('HandlerFailed', `The command ${name} failed on the server, whose log says why.`));
  }
}
