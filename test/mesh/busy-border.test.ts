// A host's load changes neither where an entity is handed over nor how often motion is stored.

import { defineEntity, defineWorld, grid } from 'seamline';
import { expect, test } from 'vitest';
import { onBus, onStore } from '../support/faults.ts';
import { meshOf } from '../support/mesh.ts';

const tickRate = 20;

/** Pacers cross the seam at x = 0 every 3 s. A drifter has a container to itself, far away. */
function pacing(count, speed) {
  return defineWorld({
    tickRate,
    entities: { pacer: defineEntity({}), drifter: defineEntity({}) },
    containers: [
      ...grid({ id: 'cell', cells: [2, 1], size: [400, 20, 100] }),
      ...grid({ id: 'far', cells: [1, 1], size: [100, 20, 100], center: [0, 0, 900] }),
    ],
  }).implement({
    populate(container) {
      if (container.id === 'far-0-0') container.spawn('drifter', { velocity: [1, 0, 0] });
      for (let index = 0; container.id === 'cell-0-0' && index < count; index++)
        container.spawn('pacer', { position: [200 - (3 * speed * index) / count, 0, 0], velocity: [speed, 0, 0] });
    },
    entities: {
      pacer: {
        tick(self) {
          if (Math.abs(self.position[0]) > 1.5 * speed) self.velocity = [-Math.sign(self.position[0]) * speed, 0, 0];
        },
      },
    },
  });
}

/** Over 6 s: how far any pacer got past its container's border, and when each container committed. */
async function measure(count, speed) {
  const commitTimes = new Map<string, number[]>();
  const subjects = new Set<string>();
  const spyOnStore = onStore((store, { clock }) => ({
    append(...args) {
      commitTimes.set(args[0], [...(commitTimes.get(args[0]) ?? []), clock.now()]);
      return store.append(...args);
    },
  }));
  const spyOnBus = onBus((bus) => ({
    publish(subject, bytes) {
      subjects.add(subject);
      bus.publish(subject, bytes);
    },
  }));
  const wrap = (adapters, host) => spyOnBus(spyOnStore(adapters, host), host);
  const mesh = await meshOf(pacing(count, speed), { hosts: 1, wrap });
  await mesh.run(6);
  commitTimes.clear();
  const sims = mesh.virtual.serving[0].node.work.actors
    .filter(({ id }) => id.startsWith('container/cell'))
    .map((actor) => actor.getSnapshot().context.work.sim);
  let overshoot = 0;
  for (let tick = 0; tick < 6 * tickRate; tick++) {
    await mesh.step(1);
    for (const sim of sims)
      for (const entity of sim.entities.byId.values())
        overshoot = Math.max(overshoot, Math.abs(entity.position[0]) - 200);
  }
  return { mesh, overshoot, commitTimes, subjects };
}

test('with few handovers, each is made as soon as the entity is 0.35 m over the border', async () => {
  const { overshoot } = await measure(40, 2);
  expect(overshoot).toBeGreaterThan(0.2);
  expect(overshoot).toBeLessThanOrEqual(0.35);
});

test('with 60 handovers a second, the border is still 0.35 m, no entity is lost, and regular commits are under a second apart', async () => {
  const { mesh, overshoot, commitTimes } = await measure(180, 2);
  expect(overshoot).toBeGreaterThan(0.2);
  expect(overshoot).toBeLessThanOrEqual(0.35);
  const times = commitTimes.get(mesh.virtual.serving[0].node.context.placement.byId('far-0-0').key)!;
  expect(times.length).toBeGreaterThan(5);
  expect(Math.max(...times.slice(1).map((time, index) => time - times[index]))).toBeLessThanOrEqual(900);
  expect(new Set((await mesh.census()).map(({ id }) => id)).size).toBe(181);
});

test('a fast entity has the same border', async () => {
  const { overshoot } = await measure(180, 15);
  expect(overshoot).toBeLessThanOrEqual(0.35);
});

test('handovers and streams within one host stay off the bus', async () => {
  const { subjects } = await measure(10, 2);
  expect(subjects).toContain('ownership.heartbeat');
  expect([...subjects].filter((subject) => /^(handover|entity\.stream)\./.test(subject))).toEqual([]);
});
