import fc from 'fast-check';
import { distance, rotate } from 'seamline';
import { expect, test } from 'vitest';
import { add, inverse, normalise, scale, subtract } from '../../runtime/math/vector.ts';
import { hall, open, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { room } from './helpers.ts';

const between = (min, max) => fc.integer({ min: 0, max: 2 ** 30 }).map((step) => min + ((max - min) * step) / 2 ** 30);
const anywhere = fc
  .tuple(between(-5e7, 5e7), between(-5e7, 5e7), between(-5e7, 5e7))
  .map((point) => point.map((metres) => Math.round(metres * 1000) / 1000));
const anyTurn = fc.tuple(between(-1, 1), between(-1, 1), between(-1, 1), between(0.01, 1)).map(normalise);

const throws = fc.record({
  center: anywhere,
  rotation: anyTurn,
  far: fc.option(fc.record({ origin: anywhere, rotation: anyTurn }), { freq: 2 }),
  speed: fc.oneof(between(0.3, 3), between(3, 300), fc.constant(300)),
  hit: fc.tuple(between(-0.9, 0.9), between(-1.9, 1.9)),
  slant: fc.tuple(between(-1, 1), between(-1, 1)),
  /** The share of a step by which the start is short of a whole number of them. */
  phase: between(0, 1),
  apart: fc.boolean(),
});

const dt = 1 / 20;

/** A world with that face, and a crate aimed at a point of its aperture from 6 to 7 steps away. */
async function aim({ center, rotation, far, speed, hit, slant, phase, apart }) {
  const size = [1000, 1000, 1000];
  const portal = {
    id: 'door',
    position: [0, 0, 0],
    rotation,
    far: far ? { scope: 'plaza', ...far } : { template: 'vault' },
  };
  const world = {
    containers: [{ id: 'yard', center, size, portals: [portal] }],
    templates: { vault: { containers: [{ id: 'room', center: [0, 0, 500], size }] } },
    scopes: { plaza: { containers: [{ id: 'square', center: far?.origin ?? [0, 0, 0], size }] } },
  };
  const mesh = await meshOf(hall({ world }));
  const heading = scale([...slant, 1] as any, speed / Math.hypot(...slant, 1));
  const start = subtract([...hit, 0] as any, scale(heading, (6 + phase) * dt));
  const place = async () => {
    await mesh.move('yard', 'host-1');
    await mesh.move(far ? 'square' : room('a'), apart ? 'host-2' : 'host-1');
  };
  const launch = () =>
    mesh.spawn(yard, 'crate', { position: rotate(rotation, start), velocity: rotate(rotation, heading) });
  return { mesh, heading, start, place, launch };
}

test('a crossing and its return land within 1 mm, for any face, speed and placement', async () => {
  const property = fc.asyncProperty(throws, async (shot) => {
    const { mesh, heading, start, place, launch } = await aim(shot);
    await open(mesh, 'a');
    await place();
    const id = await launch();
    await mesh.step(20);
    const there = await mesh.describe(id);
    const inFace = add(start, scale(heading, 20 * dt));
    // The near face's rotation is rounded to a millionth, which is what the entity is measured against.
    const rounded = normalise(shot.rotation.map((part) => Math.round(part * 1e6) / 1e6) as any);
    const asSeen = rotate(inverse(rounded), rotate(shot.rotation, inFace));
    const expected = shot.far ? add(shot.far.origin as any, rotate(shot.far.rotation, asSeen)) : asSeen;
    expect(there.location.scopeKey).toBe(shot.far ? 'plaza' : 'vault/a');
    expect(distance(there.position, expected)).toBeLessThan(0.001);

    await mesh.ask(`entity/${id}`, 'steer', scale(there.velocity, -1));
    await mesh.step(20);
    const back = await mesh.describe(id);
    expect(back.location.scopeKey).toBe('');
    expect(distance(back.position, add(shot.center as any, rotate(shot.rotation, start)))).toBeLessThan(0.001);
  });
  await fc.assert(property, { seed: 3, numRuns: 60 });
});

test('nothing tunnels through a shut door, from either side', async () => {
  const property = fc.asyncProperty(throws, fc.boolean(), async (shot, fromInside) => {
    const { mesh, place, launch } = await aim(shot);
    if (fromInside) await open(mesh, 'a').then(place);
    const id = await launch();
    await mesh.step(20);
    if (fromInside) {
      await mesh.ask('portal/yard/door', 'sys.close', { party: 'a' });
      const { velocity } = await mesh.describe(id);
      await mesh.ask(`entity/${id}`, 'steer', [0, 0, 0]);
      await mesh.run(5.1);
      await mesh.ask(`entity/${id}`, 'steer', scale(velocity, -1));
      await mesh.step(40);
    }
    const { position, location, serverState } = await mesh.describe(id);
    const face = !fromInside
      ? { origin: shot.center, rotation: shot.rotation }
      : (shot.far ?? { origin: [0, 0, 0], rotation: [0, 0, 0, 1] });
    const depth = rotate(inverse(face.rotation as any), subtract(position, face.origin as any))[2];
    expect(location.scopeKey === '').toBe(!fromInside);
    expect(serverState.log.at(-1)).toBe('LinkNotOpen');
    expect(depth).toBeCloseTo(fromInside ? 0.05 : -0.05, 2);
  });
  await fc.assert(property, { seed: 4, numRuns: 60 });
});
