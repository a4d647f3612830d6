import fc from 'fast-check';
import { defineEntity, defineWorld, yaw } from 'seamline';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { multiply } from '../../runtime/math/vector.ts';
import { Arcs } from '../../runtime/replication/arcs.ts';
import { follow, strayingTick } from '../../runtime/replication/follow.ts';
import { noTrack, startTrack, type Track } from '../../runtime/replication/track.ts';
import { TurnMeter } from '../../runtime/replication/turn-meter.ts';
import { ByteReader, ByteWriter } from '../../transport/wire/bytes.ts';
import { assemble } from '../../transport/wire/packet.ts';
import { TrackReader, TrackWriter } from '../../transport/wire/tracks.ts';
import { meshOf } from '../support/mesh.ts';

const dt = 1 / 20;
const handle = 3;
const notch = (2 * Math.PI) / 256;
const noise = (tick: number) => (Math.sin(tick * 12.9898) * 43_758.5453) % 1;
const off = (a: readonly number[], b: ArrayLike<number>) => a.map((part, axis) => Math.abs(part - b[axis]));

/** Writes `next` as a change to `sent`, and reads it as a change to `held`. */
function transmit(tick: number, sent: Track, next: Track, held: Track) {
  const writer = new TrackWriter().begin(tick);
  writer.track(handle, sent, next);
  const reader = new TrackReader(new ByteReader(assemble(new ByteWriter(), writer.out, undefined)), tick);
  expect(reader.next()).toBe(handle);
  return { track: reader.read(held), length: writer.out.length };
}

/** Sends a motion for 1,000 ticks, checks what its reader holds on each, and returns the bytes that it took. */
function bytesToSend(motion: (tick: number) => { heading; speed?; rotation? }, meter?: TurnMeter): number {
  const pose = Float64Array.of(30, 0, -20, 0, 0, 0, 0, 0, 0, 1);
  let [sent, held, bytes] = [noTrack, noTrack, 0];
  const arcs = new Arcs(meter!, dt);
  const worst = { metres: 0, step: 0, rotation: 0 };
  for (let count = 0; count < 1000; count++) {
    const tick = 3e10 + count;
    const { heading, speed = 1.5, rotation = yaw(heading) } = motion(count);
    pose.set([Math.sin(heading) * speed, 0, Math.cos(heading) * speed, ...rotation], 3);
    for (const axis of [0, 2]) pose[axis] += pose[3 + axis] * dt;
    const holds = meter && arcs.holds(0, pose, tick);
    const next = count === 0 ? startTrack(pose, 0, tick, dt, true) : follow(sent, pose, 0, tick, dt, meter);
    if (meter) expect(holds).toBe(next === sent && sent.isCurved);
    if (next !== sent) {
      arcs.start(0, next);
      const { track, length } = transmit(tick, sent, next, held);
      [sent, held] = [next, track];
      bytes += length;
    }
    const now = held.at(tick);
    worst.metres = Math.max(worst.metres, Math.hypot(...off(held.positionAt(tick), pose)));
    worst.step = Math.max(worst.step, ...off(now.velocity(1 / dt), pose.subarray(3)).map((part) => part * dt));
    worst.rotation = Math.max(worst.rotation, ...off(now.rotation, rotation));
  }
  expect(held).toEqual(sent);
  expect(worst.metres).toBeLessThan(0.007);
  expect(worst.step).toBeLessThan(1.001 / 8192);
  expect(worst.rotation).toBeLessThan(1.5 / 1024);
  return bytes;
}

test.each([
  ['a circle', 0.1, (tick) => ({ heading: tick * dt })],
  ['a fast, tight circle', 0.2, (tick) => ({ heading: -tick * 0.4, speed: 12 })],
  ['a yaw in notches', 0.2, (tick) => ({ heading: tick * dt, rotation: yaw(notch * Math.round((tick * dt) / notch)) })],
  ['a circle with no yaw', 0.1, (tick) => ({ heading: tick * dt, rotation: yaw(0) })],
  ['a leaning top', 0.1, (tick) => ({ heading: 0, speed: 0, rotation: multiply(yaw(tick / 9), [0.6, 0, 0, 0.8]) })],
  ['a weave', 0.7, (tick) => ({ heading: Math.sin(tick / 20) })],
  ['a spiral', 0.8, (tick) => ({ heading: tick * dt, speed: 1 + tick / 200 })],
  ['a stagger', 1.1, (tick) => ({ heading: noise(tick) / 10 })],
  ['a scramble', 1.05, (tick) => ({ heading: noise(tick) * 6 })],
])('%s is held as closely as with straight tracks, in at most %d of their bytes', (_, share, motion) => {
  expect(bytesToSend(motion, new TurnMeter())).toBeLessThan(share * bytesToSend(motion));
});

test('a reader of tracks stays within 7 mm of any motion, looked at only when it may have strayed', () => {
  const number = (bound) => fc.integer({ min: -1e6, max: 1e6 }).map((step) => (bound * step) / 1e6);
  const legs = fc.array(fc.tuple(number(50), number(50), number(0.01), fc.integer({ min: 1, max: 300 })), {
    minLength: 1,
    maxLength: 6,
  });
  const property = fc.property(number(5e7), legs, (x, steps) => {
    const tickSeconds = 1 / 30;
    const pose = Float64Array.of(x, 0, 0, 0, 0, 0, 0, 0, 0, 1);
    let [tick, strays] = [5e10, 0];
    let [sent, held] = [noTrack, noTrack];
    const send = (track) => {
      held = transmit(tick, sent, track, held).track;
      sent = track;
    };
    send(startTrack(pose, 0, tick, tickSeconds, true));
    for (const [vx, vy, vz, ticks] of steps) {
      pose.set([vx, vy, vz], 3);
      strays = 0;
      for (let count = 0; count < ticks; count++) {
        for (const axis of [0, 1, 2]) pose[axis] += pose[3 + axis] * tickSeconds;
        if (++tick >= strays) {
          const next = follow(sent, pose, 0, tick, tickSeconds);
          if (next !== sent) send(next);
          strays = strayingTick(sent, pose, 0, tick, tickSeconds);
        }
        if (Math.hypot(...held.positionAt(tick).map((part, axis) => part - pose[axis])) > 0.007) return false;
      }
    }
    return true;
  });
  expect(fc.check(property, { seed: 5, numRuns: 150 }).counterexample).toBeNull();
});

test('a circle over a seam is drawn smoothly, is seen by neighbours as it is, and stops where it ends', async () => {
  const seen: number[] = [];
  const poses = new Map<number, number[]>();
  const game = defineWorld({
    tickRate: 20,
    pawn: 'player',
    entities: {
      player: defineEntity({}),
      wolf: defineEntity({ serverState: z.object({ ticks: z.int().default(0) }) }),
    },
    containers: [-1, 1].map((side) => ({ id: `c${side}`, center: [side * 50, 0, 0], size: [100, 20, 100] })),
  }).implement({
    firstJoin: () => ({ container: 'c-1', position: [45, 0, 0] }),
    entities: {
      player: {
        tick(self) {
          for (const { rotation, velocity } of self.near('wolf', 40))
            if (velocity[0] !== 0) seen.push(Math.sin(2 * Math.atan2(rotation[1], rotation[3])) * 4 - velocity[0]);
        },
      },
      wolf: {
        tick(self) {
          poses.set(Math.round(self.now * 20) - 1, [...self.position]);
          const heading = ++self.serverState.ticks / 40;
          if (heading > 10) return void (self.velocity = [0, 0, 0]);
          self.velocity = [Math.sin(heading) * 4, 0, Math.cos(heading) * 4];
          self.rotation = yaw(heading);
        },
      },
    },
  });
  const mesh = await meshOf(game, { hosts: 1 });
  const client = await mesh.connect();
  const id = await mesh.spawn('container/c-1', 'wolf', { position: [42, 0, 0] });
  await mesh.run(1);
  const wolf = client.get(id);
  const [tracks, frames, strides] = [new Set(), new Map(), [] as number[]];
  client.onFrame((tick) => frames.set(tick, wolf.latestPosition));
  for (let count = 0, before = wolf.position; count < 360; count++, before = wolf.position) {
    await mesh.step(1);
    tracks.add(wolf.told);
    strides.push(Math.hypot(...off(wolf.position, before)));
  }
  await mesh.run(2);
  const errors = [...frames].slice(0, -2).map(([tick, position]) => Math.hypot(...off(position, poses.get(tick)!)));
  expect(wolf.epoch).toBeGreaterThan(1);
  expect(tracks.size).toBeLessThan(40);
  expect(Math.min(errors.length, seen.length)).toBeGreaterThan(300);
  expect(Math.max(...errors)).toBeLessThan(0.007);
  expect(Math.max(...strides.map((metres) => Math.abs(metres - 0.2)))).toBeLessThan(0.02);
  expect(Math.max(...seen.map(Math.abs))).toBeLessThan(0.02);
  expect(wolf.latestPosition).toEqual([...poses.values()].at(-1));
});
