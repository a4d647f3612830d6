import { defineEntity, defineWorld } from 'seamline';
import { expect, onTestFinished, test } from 'vitest';
import { seededRandom } from '../../runtime/base/random.ts';
import { staticBodyOf, StaticIndex } from '../../runtime/entity/static-index.ts';
import { add, distance, identity, multiply, subtract, yaw } from '../../runtime/math/vector.ts';
import { Landscape } from '../../runtime/systems/physics/landscape.ts';
import { loadRapier } from '../../runtime/systems/physics/rapier.ts';
import { gapTo } from '../../runtime/systems/physics/solid.ts';
import { Terrain } from '../../runtime/systems/physics/terrain.ts';
import { CharacterController } from '../../runtime/systems/physics/character-controller.ts';
import { CellGeometry } from '../../runtime/topology/cell-geometry.ts';

await loadRapier();

const hulls: any = {
  capsule: { half: [0, 0.5, 0], radius: 0.4 },
  'squat capsule': { half: [0, 0.1, 0], radius: 0.4 },
  box: { half: [0.5, 0.9, 0.4], radius: 0 },
};
const tilt = (radians): any => [0, 0, Math.sin(radians / 2), Math.cos(radians / 2)];

const sources = ['static bodies', 'geometry'];

/** Gives a function that walks one tick, in a Rapier world with this origin. */
function yard(source, given, origin: any = [0, 0, 0]) {
  const floor = [
    [0, -1, 0],
    [60, 2, 60],
  ];
  const boxes = [floor, ...given].map(([position, box, rotation = identity]) => ({ position, box, rotation }));
  const index = new StaticIndex();
  boxes.forEach(({ position, box, rotation }, id) => {
    const body = { solid: { half: box.map((metres) => metres / 2), radius: 0 }, friction: 0, restitution: 0 };
    index.set(staticBodyOf(`${id}`, { body } as any, {}, position, rotation));
  });
  const world = defineWorld({
    entities: { ball: defineEntity({ body: { radius: 1 } }) },
    containers: [{ id: 'box', center: [0, 0, 0], size: [9, 9, 9] }],
    geometry: source === 'geometry' ? boxes : [],
  })['~model'];
  const terrain = new Terrain(new Landscape(world.physics!, new CellGeometry(world)), '', origin, 200);
  onTestFinished(() => terrain.free());
  terrain.plotAt([0, 0, 0], 30);
  terrain.reveal();
  const controller = new CharacterController(terrain, 1 / 30, source === 'geometry' ? undefined : index);
  const walk = (solid, { position, footing }, drive) => {
    const step = controller.walk(solid, subtract(position, origin), drive, footing, false);
    return { position: add(position, step.moved), footing: step.footing };
  };
  return { walk, bodies: index.within({ center: [0, 0, 0], size: [99, 99, 99] }) };
}

const standing = (solid, x, z): any => ({
  position: [x, solid.half[1] + solid.radius + 0.02, z],
  footing: { rise: 0, grounded: true },
});

test.each([...Object.keys(hulls).map((name) => [name, sources[0]]), ['capsule', sources[1]]])(
  'a %s that runs and jumps among walls of %s at all angles enters none, in any world',
  (name, source) => {
    const solid = hulls[name];
    const random = seededRandom(name);
    const between = (low, high) => low + (high - low) * random();
    const fence = [0, 1, 2, 3].map((side) => [
      [8 * Math.sin((side * Math.PI) / 2), 5, 8 * Math.cos((side * Math.PI) / 2)],
      [40, 10, 0.05],
      yaw((side * Math.PI) / 2),
    ]);
    const walls = Array.from({ length: 12 }, (_, index) => [
      [6 * Math.sin(index), 1.5, 6 * Math.cos(index)],
      [0.1, 5, between(1, 6)],
      multiply(yaw(between(0, 7)), tilt(index % 3 ? 0 : between(-0.5, 0.5))),
    ]);
    const [host, page] = [yard(source, [...fence, ...walls]), yard(source, [...fence, ...walls], [37, -1, -53])];
    let [state, drive, travelled]: any = [standing(solid, 0, 0), [0, 0, 0], 0];
    for (let tick = 0; tick < 2000; tick++) {
      const speed = tick % 200 === 0 ? 60 : 8;
      if (tick % 20 === 0) drive = [between(-speed, speed), 0, between(-speed, speed)];
      if (state.footing.grounded && random() < 0.02) state.footing = { rise: 5, grounded: false };
      const next = host.walk(solid, state, drive);
      expect(distance(next.position, page.walk(solid, state, drive).position)).toBeLessThan(1e-4);
      const gaps = host.bodies.map(({ model, position, rotation }) =>
        gapTo(model.solid, { origin: position, rotation }, next.position),
      );
      expect(Math.min(...gaps)).toBeGreaterThan(0.25);
      expect(Math.max(Math.abs(next.position[0]), Math.abs(next.position[2]))).toBeLessThan(7.6);
      expect(distance(state.position, next.position)).toBeLessThan(Math.hypot(...drive) / 30 + 0.6);
      travelled += distance(state.position, next.position);
      state = next;
    }
    expect(travelled).toBeGreaterThan(200);
  },
);

const stairs = (rise, run) =>
  Array.from({ length: 12 }, (_, step) => [
    [2 + run * step + 5, rise * (step + 0.5), 0],
    [10, rise, 4],
  ]);

test.each([
  ['stairs', stairs(0.2, 0.3), true],
  ['steep stairs', stairs(0.25, 0.25), true],
  ['a ramp of 45°', [[[2, 0, 0], [20, 0.2, 4], tilt(Math.PI / 4)]], true],
  ['a ramp of 55°', [[[2, 0, 0], [20, 0.2, 4], tilt(0.96)]], false],
  ['a ledge of 0.6 m', stairs(0.6, 1), false],
  ['a roof that slopes to the ground', [[[8, 0, 0], [20, 0.2, 4], tilt(-0.3)]], false],
])('walking at %s', (_, boxes, climbs) => {
  for (const source of sources) {
    const { walk } = yard(source, boxes);
    let state = standing(hulls.capsule, 0, 0);
    for (let tick = 0; tick < 40; tick++) state = walk(hulls.capsule, state, [6, 0, 0]);
    if (climbs) expect(state.position[1]).toBeGreaterThan(3.3);
    else expect([state.position[0] < 2.5, state.position[1]]).toEqual([true, expect.closeTo(0.92, 3)]);
  }
});
