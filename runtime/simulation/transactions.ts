import { address } from '../base/address.ts';
import { failure, messageOf, mustWait, type Outcome, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import type { Entity } from '../entity/entity.ts';
import { conformSection, sections, type Sections, type Traits } from '../entity/record.ts';
import type { Handler } from '../schema/model.ts';
import type { Portal } from '../topology/face.ts';
import { Draws } from './draws.ts';
import { MotionUndo } from './motion-undo.ts';
import type { Uses } from './parts.ts';
import { VectorCopies } from './vector-copies.ts';

type Deps = Uses<'loadMapper' | 'entities' | 'changed' | 'waits' | 'borrowing'>;

/** What the running handler has asked for so far. No queue holds it until the handler returns. */
class Tally {
  bytes = 0;
  /** Messages and spawns. */
  offspring = 0;
  timers = 0;
  timerBytes = 0;
  tasks = 0;
  taskBytes = 0;
  eventBytes = 0;
  portals: Portal[] | undefined;
}

const done: Outcome = Object.freeze({});

export function refuseAsync(result: unknown, what: string): void {
  if (!(result instanceof Promise)) return;
  result.catch(() => {});
  throw new SeamlineError(
    'HandlerFailed',
    `${what} returned a promise, but a handler runs within one tick. Move what it awaits into a task, and call self.run.`,
  );
}

/** Runs each handler as a transaction: its writes stand and its effects happen only if it returns. */
export class Transactions {
  /** The ids that the running handler has spawned so far. */
  readonly spawned: string[] = [];
  /** How many handlers' effects are being applied, one inside another. */
  depth = 0;
  /** The weight of the events and announcements of one tick. */
  readonly events = { tick: 0, bytes: 0 };
  readonly copies = new VectorCopies();
  #subject: unknown;
  #tally: Tally | undefined;
  #draws: Draws | undefined;
  #effects: (() => void)[] | undefined;
  #before: (Sections & { readonly traits: Traits }) | undefined;
  readonly #motionUndo = new MotionUndo();
  #isSteered = false;

  constructor(private readonly deps: Deps) {}

  get tally(): Tally {
    return (this.#tally ??= new Tally());
  }

  /** The portals that the running handler has added so far. */
  get addedPortals(): readonly Portal[] {
    return (this.#subject ? this.#tally?.portals : undefined) ?? [];
  }

  /** Outside a handler, as in a policy, nothing is remembered. */
  get draws(): Draws {
    return this.#subject ? (this.#draws ??= new Draws()) : new Draws();
  }

  /** `subject` is an entity's `self`, or with no entity, the container's. Gives `mustWait` if it is to be run again. */
  run(subject: unknown, entity: Entity | undefined, name: string, handler: Handler, detail?: unknown): Outcome {
    const { profiler } = this.deps.ports;
    if (!profiler.isOn) return this.#run(subject, entity, name, handler, detail);
    const began = profiler.begin();
    const outcome = this.#run(subject, entity, name, handler, detail);
    profiler.end(entity?.kind.name ?? '(container)', name, began);
    return outcome;
  }

  #run(subject: unknown, entity: Entity | undefined, name: string, handler: Handler, detail: unknown): Outcome {
    if (entity && this.deps.loadMapper.isSampling) return this.#timed(subject, entity, name, handler, detail);
    this.#subject = subject;
    this.#tally = undefined;
    this.copies.forget();
    if (this.spawned.length > 0) this.spawned.length = 0;
    const { waits, borrowing } = this.deps;
    this.#draws = entity && waits.drawsOf(entity, name)?.rewind();
    let value: unknown;
    try {
      waits.missing = undefined;
      waits.isInterruptible = entity !== undefined;
      value = handler(subject, detail);
      if (waits.missing !== undefined) return this.#undo(entity, name, undefined);
      if (value !== undefined) refuseAsync(value, name);
      this.copies.check();
      if (this.#before) this.#checkState(entity!, this.#before);
      if (borrowing.isActive) borrowing.check();
    } catch (error) {
      return this.#undo(entity, name, error);
    }
    waits.isInterruptible = false;
    if (entity) waits.ended(entity, name);
    this.#subject = undefined;
    if (entity && borrowing.isActive) borrowing.ended(entity, name, () => this.#commit(entity));
    else if (this.#before || this.#isSteered || this.#effects) this.#commit(entity);
    return value === undefined ? done : { value };
  }

  /** Apart from `run`, where a closure would cost every handler an allocation. */
  #timed(subject: unknown, entity: Entity, name: string, handler: Handler, detail: unknown): Outcome {
    return this.deps.loadMapper.time(entity, () => this.#run(subject, entity, name, handler, detail));
  }

  /** Call before the entity's state is used. Outside its own handlers, as in a policy, the last known state will do. */
  use(entity: Entity): void {
    if (entity.traits.lien && this.#subject === entity.self) this.deps.borrowing.reclaim(entity);
  }

  /** Call before changing the entity's state or traits. */
  write(subject: unknown, entity: Entity): void {
    this.expect(subject);
    const { state, ownerState, serverState, traits } = entity;
    this.#before ??= { state, ownerState, serverState, traits };
  }

  /** Call before changing the entity's velocity or rotation. */
  steer(subject: unknown, entity: Entity): void {
    this.expect(subject);
    if (this.#isSteered) return;
    this.#isSteered = true;
    this.deps.entities.physics?.readSpin(entity);
    this.#motionUndo.save(entity, this.deps.entities.poses);
  }

  effect(subject: unknown, effect: () => void): undefined {
    this.expect(subject);
    if ((this.#effects ??= []).push(effect) > limits.effectsPerHandler) {
      throw new SeamlineError(
        'LimitReached',
        `One handler may send, spawn and emit ${limits.effectsPerHandler} times.`,
      );
    }
  }

  expect(subject: unknown): void {
    if (subject === this.#subject) return;
    throw new SeamlineError(
      'OutsideHandler',
      'An entity can act and change only in one of its own handlers: not in a promise, a setTimeout, a policy such as ' +
        "canEnter, or another entity's handler. Use self.after, self.run or self.send.",
    );
  }

  #checkState(entity: Entity, before: Sections): void {
    for (const section of sections) {
      if (entity[section] === before[section]) continue;
      entity[section] = conformSection(entity.kind, section, entity[section], `self.${section}`, before[section]);
    }
  }

  #commit(entity: Entity | undefined): void {
    const effects = this.#effects;
    if (entity) {
      if (this.#before) this.deps.changed(entity);
      else if (this.#isSteered && this.#motionUndo.hasNewIntent(entity)) this.deps.entities.save(entity);
      if (entity.awakeIndex < 0) this.deps.entities.wake(entity);
    }
    this.#before = this.#effects = undefined;
    this.#isSteered = false;
    if (!effects) return;
    this.depth++;
    for (const effect of effects) effect();
    this.depth--;
  }

  #undo(entity: Entity | undefined, name: string, thrown: unknown): Outcome {
    const { waits, borrowing } = this.deps;
    const { missing } = waits;
    waits.isInterruptible = false;
    // A refusal in a hook such as `tick` has nobody to be told, so it is logged like any other error.
    const mayRefuse = entity?.kind.commands.has(name) || entity?.kind.messages.has(name);
    if (entity && this.#before) Object.assign(entity, this.#before);
    if (entity && this.#isSteered) this.#motionUndo.restore(entity);
    this.#subject = this.#before = this.#effects = undefined;
    this.#isSteered = false;
    if (missing !== undefined && waits.mayRetry(entity!, name, this.#draws)) {
      borrowing.interrupted(entity!, name);
      return mustWait;
    }
    if (entity) {
      waits.ended(entity, name);
      borrowing.ended(entity, name);
    }
    const error =
      missing === undefined
        ? thrown
        : new SeamlineError('Timeout', `it waited ${limits.waitSeconds} s in vain for ${missing}.`);
    const outcome = failure(error);
    if (outcome.error!.code === 'Refused' && mayRefuse) return outcome;
    this.deps.ports.report({
      level: 'error',
      address: entity ? address('entity', entity.id) : this.deps.address,
      message: `${entity ? `${entity.kind.name}.` : ''}${name} failed, and what it did was undone: ${messageOf(error)}`,
      cause: error,
    });
    return outcome;
  }
}
