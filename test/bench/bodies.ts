// 1,000 awake bodies in one container, against bare Rapier stepping the same scene and reading each pose. The two take
// turns, so that a busy machine weighs on both.

import { defineEntity, defineWorld } from 'seamline';
import { createTestMesh } from 'seamline/testing';
import { rapier } from '../../dist/runtime/systems/physics/rapier.js';
import { quantile, report, round } from './report.ts';

const [count, tickRate, rounds, ticksPerRound] = [1000, 30, 30, 30];
const side = Math.ceil(Math.sqrt(count));
/** Balls that roll outwards over a floor, and so stay awake and in contact. */
const balls = Array.from({ length: count }, (_, index) => {
  const [x, z] = [(index % side) - side / 2 + 0.5, Math.floor(index / side) - side / 2 + 0.5];
  return { position: [2 * x, 0.5, 2 * z], velocity: [x / 8 + 0.5, 0, z / 8 + 3] } as const;
});

const game = defineWorld({
  tickRate,
  entities: { ball: defineEntity({ body: { radius: 0.5, friction: 0.5 } }) },
  containers: [{ id: 'field', center: [0, 0, 0], size: [600, 40, 600] }],
  geometry: [{ box: [600, 2, 600], position: [0, -1, 0] }],
}).implement({
  populate(container) {
    for (const ball of balls) container.spawn('ball', ball);
  },
});
const mesh = await createTestMesh(game);

const world = new rapier.World({ x: 0, y: -9.81, z: 0 });
world.timestep = 1 / tickRate;
world.createCollider(rapier.ColliderDesc.cuboid(300, 1, 300).setTranslation(0, -1, 0));
const bodies = balls.map(({ position, velocity }) => {
  const body = world.createRigidBody(
    rapier.RigidBodyDesc.dynamic()
      .setTranslation(...position)
      .setLinvel(...velocity),
  );
  world.createCollider(rapier.ColliderDesc.ball(0.5).setMass(10).setFriction(0.5), body);
  return body;
});
const poses = new Float64Array(count * 7);

function stepBare() {
  world.step();
  for (let index = 0; index < count; index++) {
    const [position, rotation, at] = [bodies[index].translation(), bodies[index].rotation(), index * 7];
    poses[at] = position.x;
    poses[at + 1] = position.y;
    poses[at + 2] = position.z;
    poses[at + 3] = rotation.x;
    poses[at + 4] = rotation.y;
    poses[at + 5] = rotation.z;
    poses[at + 6] = rotation.w;
  }
}

async function msPerTick(run) {
  const before = performance.now();
  await run();
  return (performance.now() - before) / ticksPerRound;
}

const pairs: number[][] = [];
for (let index = 0; index < rounds; index++) {
  const ours = await msPerTick(() => mesh.step(ticksPerRound));
  pairs.push([ours, await msPerTick(() => Array.from({ length: ticksPerRound }, stepBare))]);
}
const warm = pairs.slice(5);
const median = (of) => round(quantile(warm.map(of), 0.5));
const entities = await mesh.ask('container/field', 'sys.entities');
const awake = {
  seamline: entities.filter(({ asleep }) => !asleep).length,
  rapier: bodies.filter((body) => !body.isSleeping()).length,
};
report(
  {
    awake,
    seamlineMs: median(([ours]) => ours),
    rapierMs: median(([, bare]) => bare),
    ratio: median(([ours, bare]) => ours / bare),
  },
  awake.seamline === count && awake.rapier === count,
);
