import type { ActorKey } from '../base/actor-key.ts';
import { address } from '../base/address.ts';
import { type Outcome, quote } from '../base/error.ts';
import type { Random } from '../base/random.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import { EntityTable } from '../entity/entity-table.ts';
import type { Arrival, Entity } from '../entity/entity.ts';
import { type EntityRecord, readStored, shiftPending } from '../entity/record.ts';
import { add, type Vec3 } from '../math/vector.ts';
import { isHurried } from '../messaging/message.ts';
import { ReliableChannel } from '../messaging/reliable-channel.ts';
import { Router } from '../messaging/router.ts';
import { Publisher } from '../replication/publisher.ts';
import type { GameModel, Handler, WorldModel } from '../schema/model.ts';
import { Carriers } from '../systems/carriers/carriers.ts';
import { Bodies } from '../systems/physics/bodies.ts';
import { Queries } from '../systems/physics/queries.ts';
import { Crossings } from '../systems/portals/crossings.ts';
import { PortalLinks } from '../systems/portals/portal-links.ts';
import type { Place } from '../topology/place.ts';
import { ContainerSelf } from './container-self.ts';
import { EntitySelf } from './entity-self.ts';
import type { Envelope } from './envelope.ts';
import { catchUpSeconds, Handovers } from './handovers.ts';
import { Inbox } from './inbox.ts';
import { Motion } from './motion.ts';
import { Neighbourhood } from './neighbourhood.ts';
import { Players } from './players.ts';
import type { ContainerPorts } from './ports.ts';
import { ProximityQuery } from './proximity-query.ts';
import { TalliedTransactions } from './tally.ts';
import { Tasks } from './tasks.ts';
import { TimerQueue } from './timer-queue.ts';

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

/** One container's share of the world, built from its ledger. Its parts find each other through it. */
export class Simulation {
  readonly game: GameModel;
  readonly world: WorldModel;
  readonly place: Place;
  readonly address: string;
  readonly ledger: Ledger;
  readonly ports: ContainerPorts;
  readonly random: Random;
  readonly meta: Table<'populated' | 'life' | 'released' | 'answers', unknown>;
  readonly entities: EntityTable;
  readonly publisher: Publisher;
  readonly channel: ReliableChannel<Envelope>;
  readonly router: Router;
  readonly tasks: Tasks;
  readonly motion: Motion;
  readonly portals: PortalLinks;
  readonly self: ContainerSelf;
  readonly timers = new TimerQueue();
  /** The weight of the events and announcements of one tick. */
  readonly events = { tick: 0, bytes: 0 };
  readonly transactions: TalliedTransactions = new TalliedTransactions(this);
  readonly inbox: Inbox = new Inbox(this);
  readonly proximity: ProximityQuery = new ProximityQuery(this);
  readonly players: Players = new Players(this);
  readonly handovers: Handovers = new Handovers(this);
  readonly carriers: Carriers = new Carriers(this);
  readonly queries: Queries | undefined;
  /** Made when the first body comes. */
  bodies: Bodies | undefined;
  readonly crossings: Crossings = new Crossings(this);
  readonly neighbourhood: Neighbourhood = new Neighbourhood(this);
  /** How many ticks back the clock is set, while an entity that came late makes them up. */
  replaying = 0;
  #isThinking = false;
  #choresAt = 0;

  /** Throws if something stored no longer fits the game. */
  constructor(game: GameModel, place: Place, ledger: Ledger, ports: ContainerPorts, random: Random) {
    this.game = game;
    this.world = game.world;
    this.place = place;
    this.address = address('container', place.id);
    this.ledger = ledger;
    this.ports = ports;
    this.random = random;
    this.meta = ledger.table('meta');
    this.entities = new EntityTable(game, ledger);
    this.publisher = new Publisher(this.entities, 1 / game.world.tickRate);
    this.channel = new ReliableChannel<Envelope>(place.key, ledger, ports, {
      isHurried,
      open: (envelope, from) => this.#open(envelope, from),
      returned: (envelope) => envelope.type === 'message' && this.router.bounce(envelope, 'the entity does not exist'),
    });
    this.router = new Router(game.world, ledger, this.channel, this.inbox);
    this.tasks = new Tasks(this);
    this.motion = new Motion(this);
    this.portals = new PortalLinks(this);
    this.self = new ContainerSelf(this);
    this.queries = game.world.physics && new Queries(this);
  }

  get tick(): number {
    return this.ports.tick();
  }

  /** Mesh time at the latest tick, in milliseconds. */
  get now(): number {
    return this.timeOf(this.tick - this.replaying);
  }

  /** The tick that the poses here are for: handlers run before their tick's movement. */
  get posedTick(): number {
    return this.#isThinking ? this.tick - 1 : this.tick;
  }

  /** When `step` next has something to do, if nothing arrives before. */
  get dueAt(): number {
    if (this.entities.awakeCount > 0 || this.publisher.hasWork || this.portals.isChanging || this.bodies?.isBusy)
      return 0;
    const hasChores =
      this.channel.unacknowledged > 0 ||
      this.neighbourhood.isRestless ||
      this.portals.liveCount > 0 ||
      this.bodies !== undefined;
    return Math.min(this.timers.nextAt, hasChores ? this.#choresAt : Infinity);
  }

  /** Whether nothing would be missed if the container were unloaded until its next timer. */
  get isDormant(): boolean {
    const { entities, channel, tasks, portals } = this;
    return (
      entities.awakeCount +
        entities.alwaysRelevantCount +
        channel.unacknowledged +
        tasks.unfinished.size +
        portals.liveCount ===
      0
    );
  }

  /** Whether it keeps its instance active. Entities that merely move or wait do not. */
  get isOccupied(): boolean {
    return this.players.count + this.tasks.unfinished.size + this.portals.liveCount > 0;
  }

  timeOf(tick: number): number {
    return (tick * 1000) / this.world.tickRate;
  }

  /** Takes up where the last owner left off. This is the first that game code runs. */
  start(): void {
    const released = this.meta.get('released') as Release | undefined;
    const { tickRate } = this.world;
    const missed = released
      ? this.tick - Math.round((released.tick * tickRate) / (released.tickRate ?? tickRate))
      : Infinity;
    this.meta.delete('released');
    this.neighbourhood.survey();
    for (const entity of this.entities.byId.values()) {
      if (released?.retired && entity.pending.length > 0) {
        entity.pending.items = shiftPending(entity.pending.items, this.timeOf(missed))!;
        this.entities.save(entity);
      }
      this.timers.enter(entity);
      this.embody(entity);
      if (entity.player) this.players.add(entity);
      // After a planned move, entities make up the ticks that it took.
      if (!released?.retired && missed < 2 * tickRate && (entity.isMoving || entity.player))
        this.motion.delay(entity, Math.min(missed, Math.ceil(catchUpSeconds * tickRate)));
    }
    for (const id of this.place.ignoredPortals) {
      const message = `It has a second portal with the id ${quote(id)}, which is ignored. Give each its own id.`;
      this.ports.report({ level: 'warn', address: this.address, message });
    }
    this.tasks.resume();
    this.portals.restore(released !== undefined);
    this.adapt();
    this.channel.retransmit();
  }

  /** Call it before the last commit of a release. */
  suspend(release: Release): void {
    this.meta.set('released', { ...release, tickRate: this.world.tickRate });
    this.players.saveAll();
  }

  /** Lets go of what is not collected. */
  free(): void {
    this.bodies?.terrain.free();
    this.queries?.free();
    this.bodies = this.entities.physics = undefined;
  }

  /** Follows a change to this container's scope in the placement view. */
  adapt(): void {
    const { place, meta, game } = this;
    const { placement } = this.ports;
    if (this.neighbourhood.survey()) for (const entity of this.entities.byId.values()) this.entities.wake(entity);
    const life = placement.lifeOf(place.scopeKey);
    if (life > ((meta.get('life') as number | undefined) ?? 0)) this.#wipe(life);
    if (!meta.get('populated') && place.shape === 'box' && !placement.isDiscarded(place.scopeKey)) {
      if (!game.populate || !this.transactions.run(this.self, undefined, 'populate', game.populate).error)
        meta.set('populated', true);
      // Players may meet these entities at once, so they should not be made again by a crash.
      this.ledger.urgent = true;
    }
    this.neighbourhood.refresh(false);
  }

  step(): void {
    const { now } = this;
    const isChoreTime = now >= this.#choresAt;
    if (isChoreTime) {
      this.#choresAt = now + choreMs;
      this.entities.sortAwake();
    }
    this.handovers.tidy();
    this.proximity.invalidate();
    this.#isThinking = true;
    this.motion.catchUp();
    this.inbox.step();
    this.motion.think();
    this.#isThinking = false;
    this.motion.move(isChoreTime);
    this.proximity.invalidate();
    this.portals.step(isChoreTime);
    this.neighbourhood.refresh(isChoreTime);
  }

  /** In the scope's frame. */
  positionOf(entity: Entity): Vec3 {
    return add(this.place.center, entity.position);
  }

  selfOf(entity: Entity): EntitySelf {
    return (entity.self ??= new EntitySelf(this, entity)) as EntitySelf;
  }

  /** Runs a handler for something that happened to the entity, which ends its sleep. */
  dispatch(entity: Entity, name: string, handler: Handler, detail?: unknown): Outcome {
    if (entity.traits.asleep) {
      entity.traits = { ...entity.traits, asleep: undefined };
      this.entities.save(entity);
    }
    if (entity.behaviour.tick) this.entities.wake(entity);
    return this.transactions.run(this.selfOf(entity), entity, name, handler, detail);
  }

  hook(entity: Entity, name: 'spawned' | 'login' | 'logout'): void {
    const handler = entity.behaviour[name];
    if (handler && entity.status === 'present') this.dispatch(entity, name, handler);
  }

  /** Has the journal, the stream and the next step take notice of the entity. */
  changed(entity: Entity): void {
    this.entities.save(entity);
    this.entities.wake(entity);
    this.publisher.touch(entity);
  }

  /** Adds an entity that has been spawned here, or with `transit`, handed over. */
  admit(record: EntityRecord, transit?: { readonly arrival?: Arrival; readonly behind: number }): Entity {
    const entity = this.entities.add(transit ? { ...record, ...readStored(this.game, record) } : record);
    this.motion.delay(entity, transit?.behind ?? 0);
    this.publisher.place(entity, transit?.arrival);
    this.proximity.include(entity);
    this.embody(entity);
    this.timers.enter(entity);
    if (entity.player) this.players.add(entity);
    if (record.unborn) this.hook(entity, 'spawned');
    return entity;
  }

  /** Puts the entity in its carrier, or else its body in the physics world. */
  embody(entity: Entity): void {
    if (entity.seat) this.carriers.riders.add(entity);
    else if (entity.kind.body) (this.entities.physics = this.bodies ??= new Bodies(this)).add(entity);
  }

  /** Takes an entity out of the simulation. */
  release(entity: Entity): void {
    this.bodies?.remove(entity);
    this.timers.leave(entity);
    if (entity.seat) this.carriers.riders.delete(entity);
    this.entities.remove(entity);
    this.publisher.touch(entity);
    if (entity.player) this.players.remove(entity);
  }

  despawn(entity: Entity): void {
    if (entity.status !== 'present') return;
    entity.leftAtTick = this.tick;
    this.carriers.unload(entity);
    this.release(entity);
    this.publisher.end(entity);
    this.router.despawned(entity.id, entity.epoch);
    for (const item of entity.pending.items) this.inbox.giveBack(entity, item, 'the entity has despawned');
  }

  #open(envelope: Envelope, from: ActorKey): void {
    if (envelope.type === 'message') this.router.route(envelope);
    else if (envelope.type === 'handover') this.handovers.receive(envelope, from);
    else if (envelope.type === 'whereabouts') this.router.hear(envelope);
    else if (envelope.type === 'portal') this.portals.obeyMail(envelope.portal, envelope.order);
  }

  /** Ends the instance's life. Pawns and their companions are not the instance's to destroy. */
  #wipe(life: number): void {
    const all = [...this.entities.byId.values()];
    const pawns = all.filter((entity) => entity.player);
    const spared = new Set(pawns.flatMap((pawn) => this.handovers.partyOf(pawn)));
    for (const pawn of pawns) this.handovers.evict(pawn);
    for (const entity of all) if (!spared.has(entity)) this.despawn(entity);
    this.portals.closeAll();
    this.meta.set('life', life);
    this.meta.delete('populated');
  }
}
