import { limits } from '../base/limits.ts';
import type { Entity } from '../entity/entity.ts';
import { slackMs } from '../entity/pending-list.ts';
import { nextFiring, type Pending } from '../entity/pending.ts';
import { DueHeap } from './due-heap.ts';
import type { Waits } from './waits.ts';

/** A chain of messages that has doubled this many times may be a storm. */
export const stormDoublings = 10;
/** One handler counts as at most this many, so that a broadcast to a crowd is no storm. */
const maxDoublingsPerHandler = 4;
/** What an entity that came late may run in each tick that it makes up. The rest waits for the present. */
const handlersPerLateTick = 64;
/** In `scheduledAt`: the timer queue has the entity in hand, so the heap need not. */
const inHand = -Infinity;

type Run = (entity: Entity, item: Pending) => void;

/** A loop that also sends something else at each round doubles for ever, but only a storm piles up. */
function isStorm(suspects: readonly Entity[]): boolean {
  let waiting = 0;
  return suspects.some(({ pending }) => (waiting += pending.length) >= limits.stormMessages);
}

/**
 * Runs the timers and messages of a container's entities, in order for each, and a bounded amount in a tick. Every
 * entity gets its first few, and then they take turns at a shared budget. Those that a storm has reached get no first
 * few, and take turns at a smaller budget of their own.
 */
export class TimerQueue {
  /** The weight of all that waits here, and how many of those are messages. */
  bytes = 0;
  messages = 0;
  /** Rises with each handler and each of its effects. */
  work = 0;
  /** How often the chain of messages that led to the running handler has doubled. */
  doublings = 0;
  readonly #heap = new DueHeap();
  /** What this tick's handlers have added, which waits for the next however short its delay. */
  #fresh: Set<Pending> | undefined;
  #firingAt = -Infinity;
  #stormy: Entity[] = [];

  constructor(private readonly waits: Pick<Waits, 'has'>) {}

  get nextAt(): number {
    return this.#stormy.length > 0 ? 0 : this.#heap.nextAt - slackMs;
  }

  /** The one whose turn is next, while a storm has more due than its budget allows. */
  get swamped(): Entity | undefined {
    return this.#stormy[0];
  }

  /** `doublings` for what the running handler sends and spawns, if that is `offspring` things in all. */
  doublingsAfter(offspring: number): number {
    return Math.min(stormDoublings, this.doublings + Math.min(maxDoublingsPerHandler, 32 - Math.clz32(offspring - 1)));
  }

  /** For an entity that has come with timers or messages. */
  enter(entity: Entity): void {
    this.#countAll(entity, 1);
    this.#heap.schedule(entity);
  }

  leave(entity: Entity): void {
    this.#countAll(entity, -1);
  }

  add(entity: Entity, item: Pending): void {
    if (item.due - slackMs <= this.#firingAt) (this.#fresh ??= new Set()).add(item);
    this.#insert(entity, item);
  }

  remove(entity: Entity, isEnded: (item: Pending) => boolean): void {
    const { pending } = entity;
    if (!pending.items.some(isEnded)) return;
    this.#countAll(entity, -1);
    pending.items = pending.items.filter((item) => !isEnded(item));
    this.#countAll(entity, 1);
  }

  /** For an item whose handler has to wait. A repeating timer's next firing is set already. */
  putFirst(entity: Entity, { every: _, ...item }: Pending, now: number): void {
    this.#countAll(entity, -1);
    entity.pending.items = [{ ...item, due: Math.min(item.due, now - 2 * slackMs) }, ...entity.pending.items];
    this.enter(entity);
  }

  fire(now: number, run: Run): void {
    if (this.nextAt > now) return;
    const heap = this.#heap;
    const due: Entity[] = [];
    while (heap.nextAt - slackMs <= now) {
      const entity = heap.take();
      if (!entity) continue;
      entity.scheduledAt = inHand;
      (entity.doublings < stormDoublings ? due : this.#stormy).push(entity);
    }
    if (!isStorm(this.#stormy)) due.push(...this.#stormy.splice(0));
    this.#firingAt = now;
    const busy = due.filter((entity) => this.#serve(entity, limits.handlersPerEntity, run));
    for (const entity of this.#share(busy, limits.workPerTick, run)) this.#putBack(entity);
    this.#stormy = this.#share(this.#stormy, limits.stormWorkPerTick, run);
    this.#endFiring();
  }

  /** The same for one entity. */
  fireFor(entity: Entity, now: number, run: Run): void {
    this.#firingAt = now;
    for (let left = handlersPerLateTick; left > 0 && this.#hasDue(entity); left--) this.#runNext(entity, run);
    this.#endFiring();
  }

  /** After a wait, which may end between ticks. What was sent or set since the latest tick is left for the next. */
  resume(entity: Entity, now: number, run: Run): void {
    this.fireFor(entity, now - 2 * slackMs, run);
  }

  /** Runs one handler of each in turn until the budget is spent. Gives those that have more, in the order of turns. */
  #share(queue: Entity[], budget: number, run: Run): Entity[] {
    const end = this.work + budget;
    let at = 0;
    for (; at < queue.length && this.work < end; at++) if (this.#serve(queue[at], 1, run)) queue.push(queue[at]);
    return at === 0 ? queue : queue.slice(at);
  }

  /** Returns whether the entity has more that is due, and so is still in hand. */
  #serve(entity: Entity, handlers: number, run: Run): boolean {
    for (let left = handlers; this.#hasDue(entity); left--) {
      if (left === 0) return true;
      this.#runNext(entity, run);
    }
    this.#putBack(entity);
    return false;
  }

  #putBack(entity: Entity): void {
    entity.scheduledAt = Infinity;
    if (entity.status !== 'present') return;
    if (entity.pending.nextAt - slackMs > this.#firingAt) entity.doublings = 0;
    this.#heap.schedule(entity);
  }

  /** An earlier handler may have despawned the entity. */
  #hasDue(entity: Entity): boolean {
    const { pending, status } = entity;
    const isDue = status === 'present' && pending.nextAt - slackMs <= this.#firingAt;
    return isDue && !this.#fresh?.has(pending.first!) && !this.waits.has(entity);
  }

  #runNext(entity: Entity, run: Run): void {
    const { pending } = entity;
    const before = pending.bytes;
    const item = pending.shift();
    this.bytes += pending.bytes - before;
    if (!item.isTimer) this.messages--;
    // Set again first, so that its handler can cancel it, and a handler that throws does not.
    if (item.every) this.#insert(entity, nextFiring(item, this.#firingAt));
    this.work++;
    this.doublings = entity.doublings;
    run(entity, item);
  }

  #endFiring(): void {
    this.#firingAt = -Infinity;
    this.#fresh = undefined;
    this.doublings = 0;
  }

  #insert(entity: Entity, item: Pending): void {
    const { pending } = entity;
    const before = pending.bytes;
    pending.insert(item);
    this.bytes += pending.bytes - before;
    if (!item.isTimer) this.messages++;
    this.#heap.schedule(entity);
  }

  #countAll({ pending }: Entity, sign: 1 | -1): void {
    this.bytes += sign * pending.bytes;
    for (const item of pending.items) if (!item.isTimer) this.messages += sign;
  }
}
