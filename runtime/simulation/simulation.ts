import type { ActorKey } from '../base/actor-key.ts';
import { quote } from '../base/error.ts';
import type { Entity } from '../entity/entity.ts';
import { shiftPending } from '../entity/pending.ts';
import { holds } from '../math/box.ts';
import type { Assembly } from './assemble.ts';
import { noPortal, type Warmth } from './signal.ts';
import { catchUpSeconds } from './step-clock.ts';

/** How often a container does what need not be done every tick. */
const choreMs = 250;

export interface Release {
  /** The last that was simulated. */
  readonly tick: number;
  /** That `tick` was counted at, which the next owner may not share. */
  readonly tickRate?: number;
  /** Time stands still in a retired instance, so its timers resume with what they had left. */
  readonly retired: boolean;
  /** It is in endless land, and was not frozen. */
  readonly wasRunning?: boolean;
}

/** Runs the parts of one container's share of the world: from its start, through each step, to its release. */
export class Simulation {
  #choresAt = 0;
  /** A cell that nobody has come near yet. */
  #awaitsPlayer = false;

  constructor(private readonly parts: Assembly) {}

  /** When `step` next has something to do, if nothing arrives before. */
  get dueAt(): number {
    const { entities, publisher, channel, neighbourhood, land, frozenMail } = this.parts;
    const systems = land.isFrozen ? this.parts.systems.filter((system) => !system.move) : this.parts.systems;
    if (entities.awakeCount > 0 || publisher.hasWork || frozenMail.isBusy || systems.some(({ isBusy }) => isBusy))
      return 0;
    const hasChores =
      channel.unacknowledged > 0 ||
      neighbourhood.isRestless ||
      land.hasChores ||
      systems.some((system) => system.hasChores);
    return Math.min(this.nextTimerAt, hasChores ? this.#choresAt : Infinity);
  }

  /** Timers in frozen land wait for the thaw. */
  get nextTimerAt(): number {
    return this.parts.land.isFrozen ? Infinity : this.parts.timers.nextAt;
  }

  /** Whether nothing would be missed if the container were unloaded until its next timer. */
  get isDormant(): boolean {
    const { entities, channel } = this.parts;
    return entities.awakeCount + entities.alwaysRelevantCount + channel.unacknowledged === 0 && !this.#hasWorkUnderWay;
  }

  /** Whether it keeps its instance active. Entities that merely move or wait do not. */
  get isOccupied(): boolean {
    return this.parts.players.count > 0 || this.#hasWorkUnderWay;
  }

  get #hasWorkUnderWay(): boolean {
    const { tasks, systems, land, frozenMail } = this.parts;
    return tasks.unfinished.size > 0 || land.isAwake || frozenMail.isBusy || systems.some(({ isInUse }) => isInUse);
  }

  /** Takes up where the last owner left off. This is the first that game code runs. */
  start(): void {
    const { world, place, clock, ports, meta, entities, systems, neighbourhood, lifecycle } = this.parts;
    const released = meta.get('released') as Release | undefined;
    const { tickRate } = world;
    const missed = released
      ? clock.tick - Math.round((released.tick * tickRate) / (released.tickRate ?? tickRate))
      : Infinity;
    meta.delete('released');
    this.parts.clearance.begin();
    if (released?.wasRunning && missed < 2 * tickRate) this.parts.land.resume();
    neighbourhood.survey();
    for (const entity of entities.byId.values()) {
      if (released?.retired && entity.pending.length > 0) {
        entity.pending.items = shiftPending(entity.pending.items, clock.timeOf(missed))!;
        entities.save(entity);
      }
      // After a planned move, entities make up the ticks that it took.
      const isLate =
        !released?.retired && missed < 2 * tickRate && (entity.isMoving || entity.player || entity.traits.driver);
      lifecycle.enrol(entity, isLate ? Math.min(missed, Math.ceil(catchUpSeconds * tickRate)) : 0);
    }
    for (const id of place.ignoredPortals) {
      const message = `It has a second portal with the id ${quote(id)}, which is ignored. Give each its own id.`;
      ports.report({ level: 'warn', address: this.parts.address, message });
    }
    this.parts.tasks.resume();
    for (const system of systems) system.start?.(released !== undefined);
    this.parts.land.update(true);
    this.adapt();
    this.parts.channel.retransmit(ports.now());
  }

  /** Call it before the last commit of a release. */
  suspend(release: Release): void {
    const { meta, world, land } = this.parts;
    meta.set('released', { ...release, tickRate: world.tickRate, ...(land.isRunning && { wasRunning: true }) });
    this.parts.players.saveAll();
  }

  stop(): void {
    for (const system of this.parts.systems) system.stop?.();
  }

  /** Lets go of what is not garbage collected. */
  free(): void {
    for (const system of this.parts.systems) system.free?.();
  }

  /** Follows a change to this container's scope in the placement view. */
  adapt(): void {
    const { place, placement, meta, entities, neighbourhood } = this.parts;
    const change = neighbourhood.survey();
    for (const entity of change ? entities.byId.values() : [])
      if (change === 'near' || this.#hasStrayedIntoAnother(entity)) entities.wake(entity);
    const life = placement.lifeOf(place.scopeKey);
    if (life > ((meta.get('life') as number | undefined) ?? 0)) this.#wipe(life);
    this.#populate();
    neighbourhood.refresh(false);
  }

  /** Call it when a watcher has come, who should not be shown a cell before it is populated. */
  attend(): void {
    if (this.#awaitsPlayer) this.#populate();
  }

  #populate(): void {
    const { game, place, placement, ledger, meta, dispatcher, land } = this.parts;
    const isDue =
      !meta.get('populated') && place.shape === 'box' && !place.path && !placement.isDiscarded(place.scopeKey);
    this.#awaitsPlayer = isDue && !land.mayPopulate;
    if (!isDue || this.#awaitsPlayer) return;
    if (!game.populate || !dispatcher.asContainer('populate', game.populate).error) meta.set('populated', true);
    // Players may meet these entities at once, so they should not be made again by a crash.
    ledger.urgent = true;
  }

  /** Forgets peers and askers that have long been silent. A pawn's session is kept, and says its own farewell. */
  shed(): void {
    const { channel, players, requests } = this.parts;
    let sessions: Set<ActorKey> | undefined;
    channel.shed((key) => !(sessions ??= players.sessions).has(key));
    requests.forgetOldAnswers();
  }

  hearWarmth(warmth: Warmth): void {
    (warmth.link.portal === noPortal ? this.parts.entries : this.parts.portals).hear(warmth);
  }

  prefetch(keys: readonly ActorKey[]): void {
    const { neighbourhood, placement } = this.parts;
    for (const key of keys) if (placement.places.has(key)) neighbourhood.isCurrent(key);
  }

  step(): void {
    const { clock, entities, systems, neighbourhood, proximity, waits, inbox, motion, land, frozenMail, publisher } =
      this.parts;
    const { now } = clock;
    const isChoreTime = now >= this.#choresAt;
    if (isChoreTime) {
      this.#choresAt = now + choreMs;
      entities.sortAwake();
    }
    if (land.update(isChoreTime) && land.isFrozen)
      for (const entity of entities.byId.values()) frozenMail.rouse(entity);
    this.attend();
    neighbourhood.followAddedPortals();
    this.parts.loadMapper.beginStep();
    proximity.tidy();
    proximity.invalidate();
    clock.isBeforeMove = true;
    waits.resume();
    if (publisher.isFrozen) {
      frozenMail.step(inbox.open);
      clock.isBeforeMove = false;
      motion.standStill();
    } else {
      if (frozenMail.isBusy) frozenMail.clear();
      motion.catchUp();
      inbox.step();
      motion.think();
      clock.isBeforeMove = false;
      motion.move(isChoreTime);
    }
    proximity.invalidate();
    for (const system of systems) system.endStep?.(isChoreTime);
    neighbourhood.endStep(isChoreTime);
  }

  #hasStrayedIntoAnother(entity: Entity): boolean {
    const { place, placement, positionOf } = this.parts;
    const point = positionOf(entity);
    return !holds(place, point) && (placement.ownerAt(place.scopeKey, point) ?? place.whole) !== place.whole;
  }

  /** Ends the instance's life. */
  #wipe(life: number): void {
    const { meta, entities, systems, handovers } = this.parts;
    handovers.dismiss([...entities.byId.values()]);
    for (const system of systems) system.wipe?.();
    meta.set('life', life);
    meta.delete('populated');
  }
}
