import { SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import type { Entity } from '../entity/entity.ts';
import type { Draws } from './draws.ts';
import type { StepClock } from './step-clock.ts';
import type { System } from './system.ts';

/** The keys of jobs that may never run out of work. */
const endless = ['tick', 'messages'];

/** Made once, since a crowd can wait on every tick, and a stack trace is slow to take. */
const interruption = new SeamlineError(
  'Timeout',
  'The handler needs something that is not on this host yet. It is undone, and runs again when that has come.',
);

/** An entity's interrupted code, and the ticks at which it first and last ran. */
interface Tries {
  readonly name: string;
  readonly first: number;
  last: number;
  draws?: Draws;
}

/**
 * Lets game code wait for what is not here, as a page fault does. The code is stopped and undone, and is run again
 * on each tick until it finds all that it needs. Whatever else comes for its entity meanwhile queues behind it.
 */
export class Waits implements System {
  /** Whether code is running that can be stopped and run again. */
  isInterruptible = false;
  /** What that code did not find. It stays set even if the code catches the error. */
  missing: string | undefined;
  /** For each entity that waits: what to run again, in order. */
  #jobs = new Map<Entity, Map<string, () => void>>();
  readonly #tries = new Map<Entity, Tries>();
  /** Those that need not wait for the next tick. */
  readonly #hurried = new Set<Entity>();
  #endings = 0;
  /** The entity whose jobs are running, and what is to follow them. */
  #turn: { readonly entity: Entity; readonly after: (() => void)[] } | undefined;

  constructor(private readonly clock: Pick<StepClock, 'tick' | 'timeOf'>) {}

  get isBusy(): boolean {
    return this.#jobs.size > 0;
  }

  get isInUse(): boolean {
    return this.isBusy;
  }

  has(entity: Entity): boolean {
    return this.#jobs.size > 0 && this.#jobs.has(entity);
  }

  /** Stops the running game code, since `what` is not here. The runtime's own code goes on with what there is. */
  miss(what: string): void {
    if (!this.isInterruptible) return;
    this.missing ??= what;
    throw interruption;
  }

  /** What the earlier tries of the entity's code `name` drew, if it has had any. */
  drawsOf(entity: Entity, name: string): Draws | undefined {
    const tries = this.#tries.size > 0 ? this.#tries.get(entity) : undefined;
    return tries?.name === name ? tries.draws : undefined;
  }

  /** Counts a try of the entity's code `name` that was stopped. Returns whether it may try again. */
  mayRetry(entity: Entity, name: string, draws?: Draws): boolean {
    const { tick } = this.clock;
    const known = this.#tries.get(entity);
    const tries: Tries = known?.name === name ? known : { name, first: tick, last: tick };
    tries.last = tick;
    tries.draws = draws;
    this.#tries.set(entity, tries);
    return this.clock.timeOf(tick - tries.first) < limits.waitSeconds * 1000;
  }

  /** For code that has run to its end, or has failed. */
  ended(entity: Entity, name: string): void {
    if (this.#tries.size === 0 || this.#tries.get(entity)?.name !== name) return;
    this.#tries.delete(entity);
    this.#endings++;
  }

  /** Runs `job` in the next step, after the entity's earlier jobs. One that is queued under `key` already keeps its place. */
  defer(entity: Entity, key: string, job: () => void): void {
    this.#jobs.set(entity, (this.#jobs.get(entity) ?? new Map<string, () => void>()).set(key, job));
  }

  /** A job that has to wait again, or finds that one before it does, defers itself again. Its entity may have gone. */
  resume(): void {
    if (this.#jobs.size + this.#tries.size === 0) return;
    const { tick } = this.clock;
    for (const [entity, { last }] of this.#tries) if (this.clock.timeOf(tick - last) > 2000) this.#tries.delete(entity);
    // A copy, since a job that defers itself goes to the end of the map.
    for (const entity of Array.from(this.#jobs.keys())) this.#resume(entity);
    this.resumeHurried();
  }

  /** Calls `then` once the entity's jobs have run as far as they can, or at once if they are not running. */
  afterTurn(entity: Entity, then: () => void): void {
    if (this.#turn?.entity === entity) this.#turn.after.push(then);
    else then();
  }

  /** What the entity waits for has come. */
  hurry(entity: Entity): void {
    this.#hurried.add(entity);
  }

  /** Call it where game code may run: never inside a handler or its effects. */
  resumeHurried(): void {
    for (const entity of this.#hurried) {
      this.#hurried.delete(entity);
      this.#resume(entity);
    }
  }

  endStep(): void {
    if (this.#hurried.size > 0) this.resumeHurried();
  }

  #resume(entity: Entity): void {
    const jobs = this.#jobs.get(entity) ?? [];
    this.#jobs.delete(entity);
    const last: [string, () => void][] = [];
    const after: (() => void)[] = [];
    this.#turn = { entity, after };
    for (const [key, job] of jobs) {
      const endings = this.#endings;
      if (this.has(entity)) {
        this.defer(entity, key, job);
        continue;
      }
      job();
      // One that has had its turn, and waits anew, must not keep the others waiting for ever.
      if (this.#endings === endings || !endless.includes(key) || !this.has(entity)) continue;
      last.push(...this.#jobs.get(entity)!);
      this.#jobs.delete(entity);
    }
    for (const [key, job] of last) this.defer(entity, key, job);
    this.#turn = undefined;
    for (const then of after) then();
  }
}
