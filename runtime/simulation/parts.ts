import type { Random } from '../base/random.ts';
import type { Ledger, Table } from '../durable/ledger.ts';
import type { EntityTable } from '../entity/entity-table.ts';
import type { Entity } from '../entity/entity.ts';
import type { Vec3 } from '../math/vector.ts';
import type { Lender } from '../messaging/lender.ts';
import type { ReliableChannel } from '../messaging/reliable-channel.ts';
import type { Router } from '../messaging/router.ts';
import type { Publisher } from '../replication/publisher.ts';
import type { ReplicaStore } from '../replication/replica-store.ts';
import type { GameModel, WorldModel } from '../schema/model.ts';
import type { Place } from '../topology/place.ts';
import type { PlacementView } from '../topology/placement-view.ts';
import type { Borrowing } from './borrowing.ts';
import type { Dispatcher } from './dispatcher.ts';
import type { Envelope } from './envelope.ts';
import type { FrozenMail } from './frozen-mail.ts';
import type { Handovers } from './handovers.ts';
import type { Inbox } from './inbox.ts';
import type { InstanceEntries } from './instance-entries.ts';
import type { LandWatch } from './land-watch.ts';
import type { Lifecycle } from './lifecycle.ts';
import type { LoadMapper } from './load-mapper.ts';
import type { Neighbourhood } from './neighbourhood.ts';
import type { Players } from './players.ts';
import type { ContainerPorts } from './ports.ts';
import type { ProximityQuery } from './proximity-query.ts';
import type { Siblings } from './siblings.ts';
import type { StepClock } from './step-clock.ts';
import type { Services, System } from './system.ts';
import type { Tasks } from './tasks.ts';
import type { TimerQueue } from './timer-queue.ts';
import type { Transactions } from './transactions.ts';
import type { Waits } from './waits.ts';

/** Where and when a container's parts work. Every part is given it, and it leads to no other part. */
export interface Setting {
  readonly game: GameModel;
  readonly world: WorldModel;
  readonly place: Place;
  readonly address: string;
  readonly clock: StepClock;
  readonly ports: Omit<ContainerPorts, 'placement' | 'replicas'>;
  readonly placement: PlacementView;
  readonly replicas: ReplicaStore;
  /** In the scope's frame. */
  readonly positionOf: (entity: Entity) => Vec3;
}

/** What the parts of a simulation may ask for, in the order that they are built. */
export interface Parts extends Services {
  readonly ledger: Ledger;
  readonly random: Random;
  readonly meta: Table<'populated' | 'life' | 'released' | 'answers' | 'inherited', unknown>;
  readonly entities: EntityTable;
  readonly publisher: Publisher;
  readonly waits: Waits;
  readonly timers: TimerQueue;
  readonly channel: ReliableChannel<Envelope>;
  readonly router: Router;
  /** Has the journal, the stream and the next step take notice of the entity. */
  readonly changed: (entity: Entity) => void;
  /** Entities that may not fall asleep at the end of this step. */
  readonly keptAwake: Set<Entity>;
  /** For each entity near a portal, the companions that it would take through, as of this step. */
  readonly escorts: Map<Entity, readonly string[]>;
  readonly systems: readonly System[];
  readonly land: LandWatch;
  readonly frozenMail: FrozenMail;
  readonly siblings: Siblings;
  readonly loadMapper: LoadMapper;
  readonly borrowing: Borrowing;
  readonly transactions: Transactions;
  readonly dispatcher: Dispatcher;
  readonly neighbourhood: Neighbourhood;
  readonly proximity: ProximityQuery;
  readonly inbox: Inbox;
  readonly lender: Lender;
  readonly tasks: Tasks;
  readonly players: Players;
  readonly lifecycle: Lifecycle;
  readonly entries: InstanceEntries;
  readonly handovers: Handovers;
}

/** What one part is given: the setting, and the parts that it names. */
export type Uses<Name extends keyof Parts> = Setting & Pick<Parts, Name>;
