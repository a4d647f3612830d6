import { formerShardKeys } from '../base/actor-key.ts';
import { address } from '../base/address.ts';
import type { Random } from '../base/random.ts';
import type { Ledger } from '../durable/ledger.ts';
import { EntityTable } from '../entity/entity-table.ts';
import type { Entity } from '../entity/entity.ts';
import type { EntityRecord } from '../entity/record.ts';
import type { Vec3 } from '../math/vector.ts';
import { isLoanAnswer } from '../messaging/loan.ts';
import { isDirectoryMail, isEntityMail, isHurried } from '../messaging/message.ts';
import { ReliableChannel } from '../messaging/reliable-channel.ts';
import { Router } from '../messaging/router.ts';
import { Publisher } from '../replication/publisher.ts';
import type { GameModel } from '../schema/model.ts';
import type { Place } from '../topology/place.ts';
import { Borrowing } from './borrowing.ts';
import { Clearance } from './clearance.ts';
import { ContainerSelf } from './container-self.ts';
import { Dispatcher } from './dispatcher.ts';
import { EntitySelf } from './entity-self.ts';
import { type Envelope, holdsPawn } from './envelope.ts';
import { EraseHook } from './erase-hook.ts';
import { FormerShard } from './former-shard.ts';
import { FrozenMail } from './frozen-mail.ts';
import { Handovers } from './handovers.ts';
import { Inbox } from './inbox.ts';
import { Inheritance } from './inheritance.ts';
import { InstanceEntries } from './instance-entries.ts';
import { LandWatch } from './land-watch.ts';
import { Lending } from './lending.ts';
import { Lifecycle } from './lifecycle.ts';
import { LoadMapper } from './load-mapper.ts';
import { Locator } from './locator.ts';
import { Motion } from './motion.ts';
import { Neighbourhood } from './neighbourhood.ts';
import { Overhang } from './overhang.ts';
import type { Parts, Setting } from './parts.ts';
import { Players } from './players.ts';
import type { ContainerPorts } from './ports.ts';
import { ProximityQuery } from './proximity-query.ts';
import { Requests } from './requests.ts';
import { Siblings } from './siblings.ts';
import { StepClock } from './step-clock.ts';
import { Summons } from './summons.ts';
import type { CreateSystems, System } from './system.ts';
import { Tasks } from './tasks.ts';
import { TimerQueue } from './timer-queue.ts';
import { Transactions } from './transactions.ts';
import { Waits } from './waits.ts';

export type Assembly = Setting &
  Parts & {
    readonly motion: Motion;
    readonly requests: Requests;
    readonly inheritance: Inheritance;
    readonly clearance: Clearance;
    readonly summons: Summons;
  };

/**
 * Builds a simulation's parts, each from those before it. Where a part must call one that comes later, as mail calls
 * the inbox, it is given a function. Throws if something stored no longer fits the game.
 */
export function assemble(
  game: GameModel,
  place: Place,
  ledger: Ledger,
  ports: ContainerPorts,
  random: Random,
  createSystems: CreateSystems,
): Assembly {
  const { world } = game;
  const { placement, replicas } = ports;
  const clock = new StepClock(ports, world.tickRate);
  const [x, y, z] = place.center;
  const positionOf = (entity: Entity): Vec3 => entity.positionFrom(x, y, z);
  // Spread last, below: V8 gives an object that begins with a spread a shape of its own, and slow look-ups.
  const setting: Setting = {
    game,
    world,
    place,
    address: address('container', place.id),
    clock,
    ports,
    placement,
    replicas,
    positionOf,
  };

  const meta: Parts['meta'] = ledger.table('meta');
  // Taken before the entity table can load them, so that a former shard runs none.
  const records = formerShardKeys.includes(place.key) ? ledger.table<number, EntityRecord>('entities') : undefined;
  const entities = new EntityTable(game, ledger);
  const publisher = new Publisher(entities, 1 / world.tickRate);
  const waits = new Waits(clock);
  const timers = new TimerQueue(waits);
  const channel = new ReliableChannel<Envelope>(place.key, ledger, ports, {
    isHurried,
    open(envelope, from): void {
      if (envelope.type === 'message') router.redirect(envelope.to, from);
      if (isEntityMail(envelope)) router.route(envelope);
      else if (isLoanAnswer(envelope)) borrowing.hear(envelope);
      else if (envelope.type === 'handover') handovers.receive(envelope, from);
      else if (isDirectoryMail(envelope)) router.hear(envelope, from);
      else for (const system of systems) system.open?.(envelope, from);
    },
    settled: (envelope) => holdsPawn(world, envelope) && ledger.noteResidue(),
    beforeWrite: (to) => former?.bequeath(to),
    returned: (envelope, to, hasHeir) =>
      envelope.type === 'handover' ? handovers.takeBack(envelope) : router.takeBack(envelope, to, hasHeir),
  });
  const former: FormerShard | undefined = records && new FormerShard({ records, meta, channel, ...setting });
  const router: Router = new Router(world, ledger, channel, {
    has: (id) => inbox.has(id),
    deliver: (message) => inbox.deliver(message),
    lend: (mail) => lender.open(mail),
    sighted(id) {
      const replica = replicas.find(id);
      return replica && { at: replica.place.key, epoch: replica.epoch };
    },
    forward(returned, from) {
      const isForwarded = place.path !== '' && !channel.isFull(place.whole.key);
      if (isForwarded) channel.write(place.whole.key, { type: 'deadLetter', returned, from });
      return isForwarded;
    },
    now: () => clock.now,
    report: (problem) => ports.report(problem),
  });
  entities.outgoing = router.outgoing;
  const changed = (entity: Entity): void => {
    entities.save(entity);
    entities.wake(entity);
    publisher.touch(entity);
    if (entity.kind.body) for (const system of systems) system.changed?.(entity);
  };
  const keptAwake = new Set<Entity>();
  const escorts: Parts['escorts'] = new Map();
  const systems: System[] = [];
  const land = new LandWatch({ entities, publisher, ...setting });
  const frozenMail = new FrozenMail({ ledger, entities, timers, waits, ...setting });
  const siblings = new Siblings({ entities, channel, router, ...setting });
  const loadMapper = new LoadMapper({ entities, ...setting });
  const stores = {
    siblings,
    loadMapper,
    land,
    frozenMail,
    ledger,
    random,
    meta,
    entities,
    publisher,
    timers,
    channel,
    router,
    changed,
    keptAwake,
    escorts,
  };

  const borrowing: Borrowing = new Borrowing({ waits, ...stores, ...setting });
  const transactions = new Transactions({ loadMapper, entities, changed, waits, borrowing, ...setting });
  const newSelf = (entity: Entity): EntitySelf => new EntitySelf(earlier, entity);
  const containerSelf = (): ContainerSelf => self;
  const dispatcher: Dispatcher = new Dispatcher({ game, entities, transactions, waits, newSelf, containerSelf });
  const neighbourhood = new Neighbourhood({ entities, channel, systems, waits, ...setting });
  const locator = new Locator(setting);
  const overhang = new Overhang({ channel, ...setting });
  const proximity = new ProximityQuery({ waits, neighbourhood, locator, ...stores, ...setting });
  const admit = (record: EntityRecord): Entity => lifecycle.admit(record);
  const inbox: Inbox = new Inbox({ dispatcher, waits, admit, ...stores, ...setting });
  const tasks = new Tasks({ ledger, random, entities, router, inbox, ...setting });
  const players = new Players({ ledger, entities, changed, inbox, waits, ...setting });
  const entries = new InstanceEntries({ entities, channel, changed, dispatcher, neighbourhood, ...setting });
  const lifecycle = new Lifecycle({ systems, dispatcher, proximity, inbox, players, ...stores, ...setting });
  const lending = new Lending({ waits, inbox, borrowing, lifecycle, ...stores, ...setting });
  const { lender } = lending;

  const handlers = { systems, waits, borrowing, transactions, dispatcher };
  const core = { neighbourhood, proximity, inbox, tasks, players, lifecycle, lender, ...handlers };
  const handOver: Handovers['send'] = (to, travellers, manner) => handovers.send(to, travellers, manner);
  const {
    systems: created,
    riding,
    portals,
    walking,
    sensing,
  } = createSystems(setting, { handOver, ...stores, ...core });
  const dismiss = (): void => handovers.dismiss([...entities.byId.values()]);
  const clearance = new Clearance({ entities, channel, router, meta, dismiss, ...setting });
  systems.push(...created, waits, dispatcher, locator, overhang, borrowing, lending);
  if (place.scopeKey !== '') systems.push(clearance);
  const inheritance = new Inheritance({ meta, channel, lifecycle, ...setting });
  if (place.shape === 'shard') systems.push(former ?? inheritance);

  // The type of each of these says which of the earlier parts it may use.
  const earlier = { entries, riding, portals, walking, sensing, ...stores, ...core, ...setting };
  const self: ContainerSelf = new ContainerSelf(earlier);
  const summons: Summons = new Summons({ release: (entity, to) => handovers.release(entity, to), ...earlier });
  if (place.shape === 'box') systems.push(siblings, summons);
  const handovers = new Handovers({ overhang, summons, ...earlier });
  systems.push(new EraseHook({ handovers, ...earlier }));
  const motion = new Motion({ handovers, overhang, ...earlier });
  const requests = new Requests(earlier);
  return { handovers, motion, requests, inheritance, clearance, summons, ...earlier };
}
