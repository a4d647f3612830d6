// A track stops where its trust ends, even if its host was paused and finds out much later.

import { expect, test } from 'vitest';
import { Publisher } from '../../runtime/replication/publisher.ts';
import { ReplicaStore } from '../../runtime/replication/replica-store.ts';
import { StreamReplica } from '../../runtime/replication/stream-replica.ts';
import { copyTrack, startTrack, Track } from '../../runtime/replication/track.ts';
import { meadow } from '../support/meadow.ts';

const { world } = meadow()['~model'];
const dt = 1 / world.tickRate;
/** A metre a tick, from the origin. */
const poses = Float64Array.of(0, 0, 0, world.tickRate, 0, 0, 0, 0, 0, 1);
const resumedTick = 100;
/** Five ticks of trust, and the one that finds it has run out. */
const haltedPosition = [6, 0, 0];

const cases = [
  ['whose stream is silent', {}],
  ['that is between two streams', { left: [[0, 'east']] }],
] as const;

/** A host that takes the walker's snapshot of tick 0 at its own `tick`. */
function hearing(tick: number, news) {
  const replicas = new ReplicaStore(world, () => false);
  const stream = new StreamReplica({ center: [0, 0, 0], layer: 0 } as any, replicas);
  replicas.streams.set('west' as any, stream);
  replicas.followed.add('walker:a');
  const slots = [0];
  const packet: any = {
    header: { type: 'snapshot', number: 0, tick: 0, moving: true },
    tracks: { next: () => slots.pop() ?? -1, read: () => startTrack(poses, 0, 0, dt, false) },
    readNews: () => ({ entered: [[0, 'walker:a', 0, {}, {}, 'normal']], ...news }),
  };
  stream.apply(packet, tick);
  return { replicas, stream, position: () => replicas.find('walker:a')!.positionAt(resumedTick) };
}

test.each(cases)('a replica %s does not coast through a pause', (_, news) => {
  const { replicas, position } = hearing(0, news);
  replicas.beginFrame(resumedTick);
  expect(position()).toEqual(haltedPosition);
});

test.each(cases)('a replica %s coasts for a second more if its packet has waited out the pause', (_, news) => {
  expect(hearing(resumedTick, news).position()).toEqual([haltedPosition[0] + world.tickRate, 0, 0]);
});

test('a replica that the first snapshot after a pause lacks has not coasted through it', () => {
  const { stream, position } = hearing(0, {});
  const header = { type: 'snapshot', number: 9, tick: resumedTick, moving: false };
  stream.apply({ header, tracks: { next: () => -1 }, readNews: () => ({}) } as any, resumedTick);
  expect(position()).toEqual(haltedPosition);
});

test('an entity that waits for its handover is not published as coasting through a pause', () => {
  const entity: any = {
    slot: 0,
    status: 'leaving',
    leftAtTick: 0,
    awakeIndex: -1,
    isMoving: true,
    traits: {},
    kind: {},
  };
  const publisher = new Publisher({ poses, slots: [entity], straysAt: new Float64Array(1) } as any, dt);
  const told = new Track();
  const sink = { track: (_slot, _from, to) => void copyTrack(to, told) };
  publisher.snapshot(0, sink);
  publisher.changes(resumedTick, sink);
  expect(told.positionAt(resumedTick)).toEqual(haltedPosition);
});
