import { expect, test, vi } from 'vitest';
import { Connection } from '../../../actors/gateway/connection.ts';
import { Tracker } from '../../../actors/session/tracker.ts';
import { Committer } from '../../../actors/shared/committer.ts';
import { Ledger } from '../../../runtime/durable/ledger.ts';
import { EntityTable } from '../../../runtime/entity/entity-table.ts';
import { Entity } from '../../../runtime/entity/entity.ts';
import { Lender } from '../../../runtime/messaging/lender.ts';
import { ReliableChannel } from '../../../runtime/messaging/reliable-channel.ts';
import { Router } from '../../../runtime/messaging/router.ts';
import { FailureDetector } from '../../../runtime/placement/failure-detector.ts';
import { ReplicaStore } from '../../../runtime/replication/replica-store.ts';
import { Transit } from '../../../runtime/replication/transit.ts';
import { Actions } from '../../../runtime/simulation/actions.ts';
import { Borrowing } from '../../../runtime/simulation/borrowing.ts';
import { EntitySelf } from '../../../runtime/simulation/entity-self.ts';
import { Inbox } from '../../../runtime/simulation/inbox.ts';
import { Inheritance } from '../../../runtime/simulation/inheritance.ts';
import { InstanceEntries } from '../../../runtime/simulation/instance-entries.ts';
import { Players } from '../../../runtime/simulation/players.ts';
import { Tasks } from '../../../runtime/simulation/tasks.ts';
import { TimerQueue } from '../../../runtime/simulation/timer-queue.ts';
import { Waits } from '../../../runtime/simulation/waits.ts';
import { Gathering } from '../../../runtime/systems/physics/gathering.ts';
import { Journal } from '../../../transport/store/journal.ts';
import { StoreLog } from '../export.ts';
import { plant, plantWithin, testBugs, testSeeds } from '../plant.ts';
import { runSeed } from '../run.ts';
import { streets } from './scenario.ts';

const resultOf = testSeeds(streets, 10, { handovers: 400 });

test('a seed replays exactly', async () => {
  const [first, again, other] = [await resultOf(8), await runSeed(streets, 8), await resultOf(7)];
  expect(again).toEqual(first);
  expect(other.digest).not.toBe(first.digest);
});

const ungate = (method, when?) =>
  plantWithin(method, [Ledger.prototype, 'afterCommit'], (_, release) => queueMicrotask(release), when);

const mailResults = (times) =>
  plantWithin([Tasks.prototype, 'finish'], [Router.prototype, 'route'], (route, message) => {
    for (let time = 0; time < times; time++) route(message);
  });

testBugs(streets, [
  [
    'restored',
    'an import loses a row',
    () =>
      plant(Journal.prototype, 'create', (real, epoch, { rows }) => {
        const lost = rows.find(([table, , row]) => table === 'entities' && row.id.startsWith('trader:'));
        return real(epoch, { rows: rows.filter((row) => row !== lost) });
      }),
    { only: 'moves', convergeSeconds: 30 },
  ],
  [
    'exports',
    'an export stops where the log ended when it began',
    () => {
      let first;
      plant(StoreLog.prototype, 'scan', (real, after, end) => real(after, after === 0 ? (first = end) : end));
      plant(StoreLog.prototype, 'end', (real) => {
        const frozen = first;
        first = undefined;
        return frozen ?? real();
      });
    },
  ],
  [
    'oneCopy',
    'a handover leaves before its commit',
    () => ungate([ReliableChannel.prototype, 'write'], (_, envelope) => envelope.type === 'handover'),
    { firstSeed: 4 },
  ],
  ['coins', 'a bounce is dropped', () => plant(Router.prototype, 'bounce', () => {})],
  [
    'coins',
    'one message is lost and another doubled',
    () => {
      const coins: string[] = [];
      plant(Inbox.prototype, 'deliver', (deliver, message) =>
        deliver(
          message.name === 'coin' && coins.push(message.payload) % 9 === 0
            ? { ...message, payload: coins.at(-2) }
            : message,
        ),
      );
    },
  ],
  [
    'acknowledged',
    'a handler’s changes are acknowledged but not journaled',
    () => plant(EntityTable.prototype, 'save', (save, entity) => entity.player || save(entity)),
    { firstSeed: 2 },
  ],
  [
    'timers',
    'a timer fires twice',
    () =>
      plant(TimerQueue.prototype, 'add', (add, entity, item) =>
        [item, ...(item.payload === 3 ? [{ ...item }] : [])].forEach((each) => add(entity, each)),
      ),
  ],
  [
    'repeats',
    'a repeating timer is a tick late',
    () =>
      plant(TimerQueue.prototype, 'add', (add, entity, item) =>
        add(entity, item.every ? { ...item, due: item.due + 100 } : item),
      ),
  ],
  [
    'repeats',
    'a repeating timer is doubled',
    () =>
      plant(TimerQueue.prototype, 'add', (add, entity, item) =>
        [item, ...(item.every ? [{ ...item }] : [])].forEach((each) => add(entity, each)),
      ),
  ],
  [
    'time',
    'an entity takes the time of each host as it finds it',
    () =>
      vi.spyOn(EntitySelf.prototype, 'now', 'get').mockImplementation(function (this: EntitySelf) {
        return Reflect.get(Actions.prototype, 'now', this);
      }),
    { only: 'clockSkews' },
  ],
  [
    'parcels',
    'a full queue drops what does not fit',
    () =>
      plant(
        Router.prototype,
        'bounce',
        (bounce, message, reason) => message.name === 'parcel' || bounce(message, reason),
      ),
    { lasting: 'flood' },
  ],
  [
    'order',
    'a message does not wait for the one before it',
    () =>
      vi.spyOn(Router.prototype, 'send').mockImplementation(function (this: Router, message) {
        this.route(message, true);
      }),
  ],
  [
    'claims',
    'a pawn that a new login takes over is given the first login’s claims',
    () => plant(Players.prototype, 'play', (play, signal) => play({ ...signal, claims: { login: 1 } })),
  ],
  ['tasks', 'a task’s result is doubled', () => mailResults(2)],
  ['tasks', 'a task’s result is dropped', () => mailResults(0)],
  [
    'tasks',
    'a task begins before its commit',
    () => ungate([Tasks.prototype, 'add']),
    { lasting: 'fullDisk', firstSeed: 6 },
  ],
  [
    'rollback',
    'regular commits leave motion out',
    () =>
      plantWithin([Committer.prototype, 'poll'], [Ledger.prototype, 'take'], (take, what) =>
        take(what === 'rows and poses' ? 'rows' : what),
      ),
    { only: 'crashes' },
  ],
  [
    'seams',
    'an entity despawns at each seam',
    () =>
      vi.spyOn(ReplicaStore.prototype, 'lose').mockImplementation(function (this: ReplicaStore, replica) {
        this.remove(replica);
      }),
    { only: 'moves' },
  ],
  [
    'oddKeys',
    'a key that objects inherit is not journaled',
    () =>
      plant(Entity.prototype, 'toRow', (toRow) => {
        const record = toRow();
        const { constructor: _, ...scrawl } = record.state?.scrawl ?? {};
        return record.player ? { ...record, state: { ...record.state, scrawl } } : record;
      }),
  ],
  [
    'looks',
    'a query does not wait for what is missing',
    () => plant(Waits.prototype, 'miss', () => {}),
    { firstSeed: 4 },
  ],
  [
    'looks',
    'an entity that is between two streams is neither kept nor waited for',
    () => {
      plant(Transit.prototype, 'hidesAny', () => false);
      vi.spyOn(ReplicaStore.prototype, 'inTransit', 'get').mockReturnValue([]);
    },
  ],
  [
    'looks',
    'game code can catch a wait',
    () =>
      plantWithin(
        [EntitySelf.prototype, 'near'],
        [Waits.prototype, 'miss'],
        () => {
          throw new Error('Not here');
        },
        (kind) => kind === 'stone',
      ),
  ],
  ['loans', 'a lent entity’s own handlers do not wait', () => plant(Borrowing.prototype, 'reclaim', () => {})],
  [
    'loans',
    'a lender drops the changes that come back',
    () =>
      plant(Lender.prototype, 'open', (open, mail) =>
        open(mail.type === 'return' ? { ...mail, lent: undefined } : mail),
      ),
  ],
  [
    'migration',
    'a shard opens with fresh entities in place of the stored ones',
    () =>
      plant(Inheritance.prototype, 'open', (open, envelope) =>
        open({ ...envelope, entities: envelope.entities?.map(({ id, pose }) => ({ id, pose, epoch: 0 })) }),
      ),
  ],
  ['views', 'a despawn is not passed on', () => plant(ReplicaStore.prototype, 'remove', () => {})],
  [
    'watches',
    'a handover leaves watches behind',
    () =>
      plant(Entity.prototype, 'toRecord', (toRecord) => {
        const record = toRecord();
        return record.traits?.sight ? { ...record, traits: { ...record.traits, sight: undefined } } : record;
      }),
  ],
  ['watches', 'a watch outlasts its entity', () => plant(Tracker.prototype, 'isGone', () => false), { firstSeed: 2 }],
  [
    'balls',
    'a body across a seam is an immovable obstacle',
    () =>
      vi.spyOn(Gathering.prototype, 'plan').mockImplementation(function (this: Gathering) {
        for (const id of this['surroundings'].ghosts.keys()) this.obstacles.add(id);
      }),
    { firstSeed: 4 },
  ],
  [
    'balls',
    'a gathered body never goes home',
    () =>
      plant(Gathering.prototype, 'claim', (claim, entity, homeOf) =>
        entity.id.startsWith('ball:') && entity.epoch > 0 ? 'stay' : claim(entity, homeOf),
      ),
  ],
  [
    'teleports',
    'a teleport into an instance is dropped without a word',
    () =>
      plant(InstanceEntries.prototype, 'prepare', (_, entity) => {
        entity.traits = { ...entity.traits, goal: undefined };
        return false;
      }),
  ],
  [
    'queues',
    'letters are never forgotten',
    () => plant(ReliableChannel.prototype, 'acknowledge', () => {}),
    { convergeSeconds: 20 },
  ],
  [
    'liveness',
    'a silent host is never taken for dead',
    () => plant(FailureDetector.prototype, 'isDead', () => false),
    { lasting: 'longPartition' },
  ],
  [
    'liveness',
    'a large frame goes down a slow link in one piece',
    () =>
      vi.spyOn(Connection.prototype, 'stage').mockImplementation(function (this: any, frame) {
        if (!this.isOpen) return;
        this.socket.send(frame);
        this.flow.sent(frame.length);
      }),
    { lasting: 'clockSetBack', firstSeed: 4 },
  ],
]);
