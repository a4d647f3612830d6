import { address } from '../base/address.ts';
import { attempt, failure, messageOf, mustWait, type Outcome, quote, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { freeze, noFields } from '../base/value.ts';
import type { Entity } from '../entity/entity.ts';
import { type Pending, pendingOf, waiting } from '../entity/pending.ts';
import { type EntityRecord, newRecord } from '../entity/record.ts';
import { zero } from '../math/vector.ts';
import type { Message } from '../messaging/message.ts';
import { undeliverable } from '../messaging/router.ts';
import { overflowOf, weightOf } from '../messaging/weight.ts';
import { homeOf, kindOf } from '../schema/entity-id.ts';
import type { Call, Handler } from '../schema/model.ts';
import { type Named, upgrade } from '../schema/payload.ts';
import type { Returned } from '../schema/protocol.ts';
import { parse, parseStored } from '../schema/validate.ts';
import type { Uses } from './parts.ts';
import { stormDoublings } from './timer-queue.ts';
import { refuseAsync } from './transactions.ts';

type Deps = Uses<'entities' | 'timers' | 'router' | 'dispatcher' | 'waits' | 'land' | 'frozenMail'> & {
  readonly admit: (record: EntityRecord) => Entity;
};

/** What a handler that throws counts as, in the timer queue's budget: an error is slow to make and to report. */
const failureWork = 16;
/** A storm that has been held back for this long is reported. */
const stormWarningMs = 1000;
const stormQuietMs = 60_000;
const timerRetryMs = 1000;
const maxReasonLength = 4096;

/**
 * Gives messages to the entities here. Each waits with its entity for the next tick, whether it came from this
 * container or another, so that placement does not show.
 */
export class Inbox {
  #warnAt = Infinity;
  #quietUntil = 0;

  constructor(private readonly deps: Deps) {}

  has(id: string): boolean {
    const { entities, place, world } = this.deps;
    return entities.byId.has(id) || (place.shape === 'shard' && homeOf(world, id) === place.key);
  }

  /** The entity, for an id that `has` knows. A keyed one comes to life here. */
  summon(id: string): Entity {
    const deps = this.deps;
    const living = deps.entities.byId.get(id);
    if (living) return living;
    const born = deps.admit(newRecord(deps.world.kinds.get(kindOf(id))!, id, noFields, zero));
    if (born.status !== 'present') throw new SeamlineError('NotFound', `${quote(id)} despawned as it spawned.`);
    return born;
  }

  /** For a message that may have been stored, and so checked by other code than this. */
  deliver(message: Message): void {
    const { game, world, router } = this.deps;
    if (message.name === undeliverable) return this.accept(message);
    const kind = world.kinds.get(kindOf(message.to))!;
    const { value, error } = attempt(() => upgrade(game, kind, message.version ?? 1, 'pending', message));
    if (error) router.bounce(message, error.message);
    else this.accept({ ...message, ...(value as Named), version: kind.version });
  }

  /** For a message that this code has checked. */
  accept(message: Message): void {
    const deps = this.deps;
    const { to, name, from, doublings = 0 } = message;
    const { value, error } = attempt(() => this.summon(to));
    if (error) return deps.router.bounce(message, error.message);
    const entity = value as Entity;
    const isBounce = name === undeliverable;
    if (isBounce && !entity.behaviour.undeliverable) return deps.router.bury(message.payload as Returned, to);
    const isStormFull =
      doublings >= stormDoublings &&
      deps.timers.messages >= limits.stormBacklog * (isBounce ? 2 : 1) &&
      entity.pending.bytes >= limits.reservedBytes;
    const overflow = isStormFull
      ? `it is part of a storm, and ${limits.stormBacklog} messages already wait in the container`
      : this.overflow(entity, 1, weightOf(message), isBounce);
    if (overflow) return deps.router.bounce(message, overflow);
    entity.doublings = Math.max(entity.doublings, doublings);
    const due = Math.max(deps.clock.now, entity.pending.lastMessageAt);
    this.enqueue(entity, isBounce ? waiting(due, message) : pendingOf(due, name, message, from));
    if (deps.land.isFrozen && !isBounce && !message.isFromFrozen) deps.frozenMail.rouse(entity);
  }

  /** Why the entity has no room for this many more timers or messages, of this weight, if it has none. */
  overflow(entity: Entity, count: number, bytes: number, isBounce = false): string | undefined {
    const total = entity.pending.bytes + bytes;
    const maxBytes = limits.pendingBytesPerContainer * (isBounce ? 2 : 1);
    if (total > limits.reservedBytes && this.deps.timers.bytes + bytes > maxBytes)
      return `the container's waiting messages and timers would pass ${limits.pendingBytesPerContainer} bytes`;
    return overflowOf(entity.pending.length + count, total, isBounce);
  }

  /** Runs what is due. */
  step(): void {
    const { timers } = this.deps;
    const { now } = this.deps.clock;
    timers.fire(now, this.open);
    const entity = timers.swamped;
    this.#warnAt = entity ? Math.min(this.#warnAt, now + stormWarningMs) : Infinity;
    if (now < this.#warnAt || now < this.#quietUntil || !entity?.pending.first) return;
    this.#quietUntil = now + stormQuietMs;
    this.deps.ports.report({
      level: 'warn',
      address: address('entity', entity.id),
      message: `${entity.kind.name}.${entity.pending.first.name} is in a storm: handlers keep answering one message with several. It is being slowed down.`,
    });
  }

  enqueue(entity: Entity, item: Pending): void {
    if (entity.status !== 'present') return this.giveBack(entity, item, 'the entity has despawned');
    this.deps.timers.add(entity, item);
    this.deps.entities.saveTimers(entity);
  }

  readonly open = (entity: Entity, item: Pending): void => {
    const deps = this.deps;
    const isBounce = item.name === undeliverable;
    const handler = isBounce ? entity.behaviour.undeliverable : entity.behaviour.messages.get(item.name);
    deps.entities.saveTimers(entity);
    if (!handler) return this.giveBack(entity, item, `${entity.kind.name} has no such message`, true);
    const payload = isBounce ? this.#returned(entity, item) : item.payload;
    if (isBounce && !payload) return;
    if (!isBounce && payload !== undefined && !item.given) this.#checkUnmarked(entity, item);
    const outcome = deps.dispatcher.dispatch(entity, isBounce ? 'undeliverable' : item.name, handler, freeze(payload));
    if (outcome === mustWait) {
      deps.timers.putFirst(entity, item, deps.clock.now);
      return deps.waits.defer(entity, 'messages', () => this.#resume(entity));
    }
    const { error } = outcome;
    if (!error) return;
    deps.timers.work += failureWork;
    // A chain of timers must not end for good because some other container was down for a while.
    if (item.isTimer && deps.waits.missing !== undefined) {
      const repeats = entity.pending.items.some(({ every, name }) => every && name === item.name);
      return repeats ? undefined : this.enqueue(entity, { ...item, due: deps.clock.now + timerRetryMs });
    }
    this.giveBack(entity, item, `its handler failed: ${error.message.slice(0, maxReasonLength)}`, true);
  };

  /** If the land has frozen meanwhile, only the handler that was waiting is finished. */
  #resume(entity: Entity): void {
    const { land, timers, clock } = this.deps;
    if (!land.isFrozen) return timers.resume(entity, clock.now, this.open);
    const { first } = entity.pending;
    if (entity.status !== 'present' || !first || first.due > clock.now) return;
    timers.remove(entity, (item) => item === first);
    this.open(entity, first);
  }

  /** A timer ends with its entity, so it goes back only when its handler has failed. */
  giveBack(entity: Entity, item: Pending, reason: string, evenTimer = false): void {
    const { name, payload, given, from, isTimer } = item;
    if (isTimer && !evenTimer) return;
    const version = name === undeliverable ? item.version : entity.kind.version;
    const { id: to, doublings } = entity;
    const message = { type: 'message', to, name, payload, given, version, doublings, from } as const;
    // A tick later, the same message would have brought a keyed entity back to life.
    if (entity.kind.keyed && !evenTimer) this.accept(message);
    else this.deps.router.bounce(message, reason);
  }

  /** Formats 1 and 2 do not tell a payload that no longer fits from one that its schema has transformed. */
  #checkUnmarked({ id, kind }: Entity, { name, payload }: Pending): void {
    const { error } = attempt(() => parseStored(kind.messages.get(name)!.payload, payload, `${name}'s payload`));
    if (!error) return;
    const message = `${kind.name}.${name} was stored by an earlier Seamline, and is delivered as it is. Unless its schema transforms it, it needs a migration: ${error.message}`;
    this.deps.ports.report({ level: 'warn', address: address('entity', id), message });
  }

  /** What has come back, in today's form. If it has none, it is a dead letter, since the hook would misread it. */
  #returned(entity: Entity, { payload, given, version = 1 }: Pending): Returned | undefined {
    const { game, world, router } = this.deps;
    const returned = payload as Returned;
    const kind = world.kinds.get(kindOf(returned.to));
    if (!kind) return returned;
    const stored = { name: returned.message.slice(kind.name.length + 1), payload: returned.payload, given };
    const { value, error } = attempt(() => upgrade(game, kind, version, 'pending', stored));
    if (error) {
      router.bury({ ...returned, reason: error.message }, entity.id);
      return undefined;
    }
    return { ...returned, message: `${kind.name}.${(value as Named).name}`, payload: (value as Named).payload };
  }

  /** Runs a command or an ask now, checking its payload before and its reply as part of the transaction. */
  call(entity: Entity, name: string, call: Call, handler: Handler, payload: unknown, isForPlayer = false): Outcome {
    const parsed = attempt(() => parseStored(call.payload, payload, `${name}'s payload`));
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
    this.deps.entities.save(entity);
    const outcome = this.deps.dispatcher.dispatch(entity, name, answering, parsed.value);
    if (!isForPlayer || !outcome.error || outcome === mustWait || outcome.error.code === 'Refused') return outcome;
    if (this.deps.waits.missing !== undefined)
      return failure(new SeamlineError('Timeout', `The command ${name} was undone, since part of the world is down.`));
    // What a handler throws by accident can hold the server's secrets. The log has it; the player gets the fact.
    return failure(new SeamlineError('HandlerFailed', `The command ${name} failed on the server, whose log says why.`));
  }
}
