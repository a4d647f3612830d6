import { coordinatorKey } from '../base/actor-key.ts';
import { quote } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import type { Entity } from '../entity/entity.ts';
import type { Goal } from '../entity/record.ts';
import { homeOf } from '../schema/entity-id.ts';
import { activation } from '../topology/orders.ts';
import type { Uses } from './parts.ts';
import { noPortal, type Warmth } from './signal.ts';

type Deps = Uses<'entities' | 'channel' | 'changed' | 'dispatcher' | 'neighbourhood'>;

/** How often a session is asked to have its client load the instance. It forgets after three times as long. */
const askMs = 1000;
/** A player who has been away this long no longer holds the teleport back, as at a portal. */
const absentMs = 5000;

/** It is not journaled: a new owner of the entity starts the wait afresh, so an outage calls nothing off. */
interface Wait {
  ticks: number;
  lastTick: number;
  isOrdered?: boolean;
  askedAt: number;
  /** The client's latest answer. */
  warmth?: Warmth;
}

/** Prepares teleports into instances: starts the instance, has a pawn's client load it, and gives up in the end. */
export class InstanceEntries {
  readonly #waits = new WeakMap<Goal, Wait>();

  constructor(private readonly deps: Deps) {}

  /** Call it each tick. Returns whether the entity may go now. If it never may, its goal is cleared. */
  prepare(entity: Entity, goal: Goal): boolean {
    const { placement, clock, world } = this.deps;
    const { scopeKey, life } = goal.instance!;
    if (!placement.knows(scopeKey)) return false;
    if (placement.lifeOf(scopeKey) > life) return this.#callOff(entity, goal, 'the instance was discarded');
    let wait = this.#waits.get(goal);
    if (!wait) this.#waits.set(goal, (wait = { ticks: 0, lastTick: 0, askedAt: -Infinity }));
    if (clock.tick > wait.lastTick) wait.ticks++;
    wait.lastTick = clock.tick;

    const isRunning = this.#start(goal, wait);
    const isLoaded = this.#warm(entity, scopeKey, wait);
    if (isRunning && isLoaded) return true;
    if (wait.ticks <= limits.teleportSeconds * world.tickRate) return false;
    const late = isRunning ? "the player's client did not load the instance" : 'the instance did not start';
    const cause = isRunning ? wait.warmth?.error : placement.leases.get(goal.to)?.quarantine?.reason;
    return this.#callOff(entity, goal, `${late} within ${limits.teleportSeconds} s${cause ? `: ${cause}` : ''}`);
  }

  hear(warmth: Warmth): void {
    const goal = this.deps.entities.byId.get(warmth.member)?.traits.goal;
    const wait = goal && this.#waits.get(goal);
    if (wait && goal.instance!.scopeKey === warmth.link.party) wait.warmth = warmth;
  }

  /** Returns whether the destination is running. Asking for it wakes a retired instance, and keeps it from retiring. */
  #start({ to, instance }: Goal, wait: Wait): boolean {
    const { placement, neighbourhood, channel, world } = this.deps;
    if (placement.places.has(to) && !placement.isDiscarded(instance!.scopeKey)) return neighbourhood.isReachable(to);
    if (!wait.isOrdered && !channel.isFull(coordinatorKey)) {
      wait.isOrdered = true;
      channel.write(coordinatorKey, activation(world, instance!.scopeKey));
    }
    return false;
  }

  /** Returns whether there is no client to wait for, or it has loaded the scope's content. */
  #warm({ id, player }: Entity, scopeKey: string, wait: Wait): boolean {
    const { place, world, clock, ports } = this.deps;
    if (!player || player.silentMs > absentMs || scopeKey === place.scopeKey) return true;
    if (clock.now - wait.askedAt >= askMs) {
      wait.askedAt = clock.now;
      const link = { container: place.key, portal: noPortal, party: scopeKey };
      ports.send(homeOf(world, id), { type: 'warm', link, scopeKey, template: activation(world, scopeKey).template });
    }
    return wait.warmth?.ready === true && wait.warmth.login === player.login;
  }

  #callOff(entity: Entity, { instance }: Goal, reason: string): false {
    const { changed, dispatcher, ports, address } = this.deps;
    const { scopeKey, part } = instance!;
    entity.traits = { ...entity.traits, goal: undefined };
    changed(entity);
    const message = `The teleport of ${quote(entity.id)} to ${quote(scopeKey)} is called off: ${reason}.`;
    ports.report({ level: 'warn', address, message });
    dispatcher.hook(entity, 'teleportFailed', Object.freeze({ scopeKey, part, reason }));
    return false;
  }
}
