import type { ActorKey } from '../base/actor-key.ts';
import { quote } from '../base/error.ts';
import type { Random } from '../base/random.ts';
import type { Ledger } from '../durable/ledger.ts';
import type { EntityTable } from '../entity/entity-table.ts';
import { shiftPending } from '../entity/record.ts';
import type { ReliableChannel } from '../messaging/reliable-channel.ts';
import type { Router } from '../messaging/router.ts';
import type { Publisher } from '../replication/publisher.ts';
import type { GameModel, WorldModel } from '../schema/model.ts';
import type { Place } from '../topology/place.ts';
import { assemble, type Assembly } from './assemble.ts';
import type { Envelope } from './envelope.ts';
import { catchUpSeconds } from './handovers.ts';
import type { Inheritance } from './inheritance.ts';
import type { Setting } from './parts.ts';
import type { Players } from './players.ts';
import type { ContainerPorts } from './ports.ts';
import type { Requests } from './requests.ts';
import { noPortal, type Warmth } from './signal.ts';
import type { CreateSystems, Portals } from './system.ts';
import type { Tasks } from './tasks.ts';
import type { TimerQueue } from './timer-queue.ts';

/** How often a container does what need not be done every tick. */
const choreMs = 250;

export interface Release {
  /** The last that was simulated. */
  readonly tick: number;
  /** That `tick` was counted at, which the next owner may not share. */
  readonly tickRate?: number;
  /** Time stands still in a retired instance, so its timers resume with what they had left. */
  readonly retired: boolean;
}

/** One container's share of the world, built from its ledger. It builds the parts, and runs them in each step. */
export class Simulation {
  readonly game: GameModel;
  readonly world: WorldModel;
  readonly place: Place;
  readonly address: string;
  readonly positionOf: Setting['positionOf'];
  readonly ledger: Ledger;
  readonly entities: EntityTable;
  readonly publisher: Publisher;
  readonly timers: TimerQueue;
  readonly channel: ReliableChannel<Envelope>;
  readonly router: Pick<Router, 'deadLetters'>;
  readonly tasks: Tasks;
  readonly players: Players;
  readonly portals: Portals;
  readonly requests: Requests;
  readonly inheritance: Inheritance;
  readonly #parts: Assembly;
  #choresAt = 0;

  /** Throws if something stored no longer fits the game. */
  constructor(
    game: GameModel,
    place: Place,
    ledger: Ledger,
    ports: ContainerPorts,
    random: Random,
    createSystems: CreateSystems,
  ) {
    this.#parts = assemble(game, place, ledger, ports, random, createSystems);
    ({ game: this.game, world: this.world, place: this.place, address: this.address } = this.#parts);
    ({ positionOf: this.positionOf, ledger: this.ledger, entities: this.entities, timers: this.timers } = this.#parts);
    ({ publisher: this.publisher, channel: this.channel, tasks: this.tasks, players: this.players } = this.#parts);
    ({
      router: this.router,
      portals: this.portals,
      requests: this.requests,
      inheritance: this.inheritance,
    } = this.#parts);
  }

  get tick(): number {
    return this.#parts.clock.tick;
  }

  /** Mesh time at the latest tick, in milliseconds. */
  get now(): number {
    return this.#parts.clock.now;
  }

  /** When `step` next has something to do, if nothing arrives before. */
  get dueAt(): number {
    const { entities, publisher, channel, neighbourhood, systems } = this.#parts;
    if (entities.awakeCount > 0 || publisher.hasWork || systems.some(({ isBusy }) => isBusy)) return 0;
    const hasChores =
      channel.unacknowledged > 0 || neighbourhood.isRestless || systems.some((system) => system.hasChores);
    return Math.min(this.timers.nextAt, hasChores ? this.#choresAt : Infinity);
  }

  /** Whether nothing would be missed if the container were unloaded until its next timer. */
  get isDormant(): boolean {
    const { entities, channel } = this;
    return entities.awakeCount + entities.alwaysRelevantCount + channel.unacknowledged === 0 && !this.#hasWorkUnderWay;
  }

  /** Whether it keeps its instance active. Entities that merely move or wait do not. */
  get isOccupied(): boolean {
    return this.players.count > 0 || this.#hasWorkUnderWay;
  }

  get #hasWorkUnderWay(): boolean {
    return this.tasks.unfinished.size > 0 || this.#parts.systems.some(({ isInUse }) => isInUse);
  }

  /** Takes up where the last owner left off. This is the first that game code runs. */
  start(): void {
    const { clock, ports, meta, systems, neighbourhood, lifecycle } = this.#parts;
    const released = meta.get('released') as Release | undefined;
    const { tickRate } = this.world;
    const missed = released
      ? this.tick - Math.round((released.tick * tickRate) / (released.tickRate ?? tickRate))
      : Infinity;
    meta.delete('released');
    neighbourhood.survey();
    for (const entity of this.entities.byId.values()) {
      if (released?.retired && entity.pending.length > 0) {
        entity.pending.items = shiftPending(entity.pending.items, clock.timeOf(missed))!;
        this.entities.save(entity);
      }
      // After a planned move, entities make up the ticks that it took.
      const isLate = !released?.retired && missed < 2 * tickRate && (entity.isMoving || entity.player);
      lifecycle.enrol(entity, isLate ? Math.min(missed, Math.ceil(catchUpSeconds * tickRate)) : 0);
    }
    for (const id of this.place.ignoredPortals) {
      const message = `It has a second portal with the id ${quote(id)}, which is ignored. Give each its own id.`;
      ports.report({ level: 'warn', address: this.address, message });
    }
    this.tasks.resume();
    for (const system of systems) system.start?.(released !== undefined);
    this.adapt();
    this.channel.retransmit(ports.now());
  }

  /** Call it before the last commit of a release. */
  suspend(release: Release): void {
    this.#parts.meta.set('released', { ...release, tickRate: this.world.tickRate });
    this.players.saveAll();
  }

  stop(): void {
    for (const system of this.#parts.systems) system.stop?.();
  }

  /** Lets go of what is not garbage collected. */
  free(): void {
    for (const system of this.#parts.systems) system.free?.();
  }

  /** Follows a change to this container's scope in the placement view. */
  adapt(): void {
    const { game, place, placement, meta, dispatcher, neighbourhood } = this.#parts;
    if (neighbourhood.survey()) for (const entity of this.entities.byId.values()) this.entities.wake(entity);
    const life = placement.lifeOf(place.scopeKey);
    if (life > ((meta.get('life') as number | undefined) ?? 0)) this.#wipe(life);
    if (!meta.get('populated') && place.shape === 'box' && !placement.isDiscarded(place.scopeKey)) {
      if (!game.populate || !dispatcher.asContainer('populate', game.populate).error) meta.set('populated', true);
      // Players may meet these entities at once, so they should not be made again by a crash.
      this.ledger.urgent = true;
    }
    neighbourhood.refresh(false);
  }

  /** Runs the handlers whose loans have come, so that a loan takes a round trip and not a tick. */
  resumeHurried(): void {
    this.#parts.waits.resumeHurried();
  }

  hearWarmth(warmth: Warmth): void {
    (warmth.link.portal === noPortal ? this.#parts.entries : this.portals).hear(warmth);
  }

  prefetch(keys: readonly ActorKey[]): void {
    const { neighbourhood, placement } = this.#parts;
    for (const key of keys) if (placement.places.has(key)) neighbourhood.isCurrent(key);
  }

  step(): void {
    const { clock, systems, neighbourhood, proximity, waits, inbox, motion } = this.#parts;
    const { now } = clock;
    const isChoreTime = now >= this.#choresAt;
    if (isChoreTime) {
      this.#choresAt = now + choreMs;
      this.entities.sortAwake();
    }
    proximity.tidy();
    proximity.invalidate();
    clock.isBeforeMove = true;
    waits.resume();
    motion.catchUp();
    inbox.step();
    motion.think();
    clock.isBeforeMove = false;
    motion.move(isChoreTime);
    proximity.invalidate();
    for (const system of systems) system.endStep?.(isChoreTime);
    neighbourhood.endStep(isChoreTime);
  }

  /** Ends the instance's life. Pawns and their companions are not the instance's to destroy. */
  #wipe(life: number): void {
    const { meta, systems, lifecycle, handovers } = this.#parts;
    const all = [...this.entities.byId.values()];
    const pawns = all.filter((entity) => entity.player);
    const spared = new Set(pawns.flatMap((pawn) => handovers.partyOf(pawn)));
    for (const pawn of pawns) this.players.evict(pawn);
    for (const entity of all) if (!spared.has(entity)) lifecycle.despawn(entity);
    for (const system of systems) system.wipe?.();
    meta.set('life', life);
    meta.delete('populated');
  }
}
