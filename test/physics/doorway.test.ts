// Bodies that meet through an open doorway, each in its own scope, part as they would on open ground.

import { defineEntity, defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { instanceContainerId } from '../../runtime/base/ids.ts';
import { as, handlers, log, messages, open } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const room = instanceContainerId('vault/a', 'room');
const gate = 'portal/yard/gate';
const bodies = {
  heavy: { radius: 0.5, mass: 200, friction: 0 },
  light: { radius: 0.5, mass: 5, friction: 0 },
  ball: { radius: 0.5, friction: 0, restitution: 0.5 },
  rubber: { radius: 0.5, friction: 0, restitution: 1 },
  crate: { box: [1, 1, 1], friction: 0 },
};
const each = (make) => Object.fromEntries(Object.entries(bodies).map(([name, body]) => [name, make(body)]));
const ground = [{ box: [400, 2, 400], position: [0, -3, 0], friction: 0 }];
/** The door faces +x, so the vault's z is the yard's x. */
const door = {
  id: 'gate',
  position: [0, 0, 0],
  rotation: [0, Math.SQRT1_2, 0, Math.SQRT1_2],
  aperture: { halfWidth: 2, halfHeight: 2 },
  far: { template: 'vault' },
};
const game = defineWorld({
  tickRate: 30,
  entities: each((body) => defineEntity({ body, serverState: log, messages })),
  containers: [{ id: 'yard', center: [0, 0, 0], size: [100, 40, 100], portals: [door] }],
  geometry: ground,
  templates: { vault: { containers: [{ id: 'room', center: [0, 0, 0], size: [100, 40, 100] }], geometry: ground } },
} as any).implement({ entities: each(() => ({ messages: handlers })) } as any);

/** Each body is a kind, how far past the door it starts, and its speed that way. Gives their speeds afterwards. */
async function play(cast, hosts, isThroughDoor) {
  const mesh = await meshOf(game, { hosts });
  await open(mesh, 'a', [], gate);
  if (hosts > 1) await Promise.all([mesh.move('yard', 'host-1'), mesh.move(room, 'host-2')]);
  const isInside = (x) => isThroughDoor && x > 0;
  const ids: string[] = [];
  for (const [kind, x] of cast) {
    const position = isInside(x) ? [0, -1.5, x] : [x, -1.5, isThroughDoor ? 0 : 20];
    ids.push(await mesh.spawn(isInside(x) ? `container/${room}` : 'container/yard', kind, { position }));
  }
  await mesh.run(3);
  for (const [index, [, x, speed]] of cast.entries())
    await as(mesh, ids[index], (self) => void (self.velocity = isInside(x) ? [0, 0, speed] : [speed, 0, 0]));
  await mesh.run(2.5);
  const ends = await Promise.all(ids.map((id) => mesh.describe(id)));
  return ends.map(({ location, velocity }) => velocity[location.scopeKey === '' ? 0 : 2]);
}

test.each([
  [
    'a heavy ball goes in at a light one',
    [
      ['heavy', -6, 6],
      ['light', 0.6, 0],
    ],
    [5.85, 5.85],
  ],
  [
    'a heavy ball comes out at a light one',
    [
      ['light', -0.6, 0],
      ['heavy', 6, -6],
    ],
    [-5.85, -5.85],
  ],
  [
    'two balls meet head on',
    [
      ['ball', -5, 4],
      ['ball', 5, -4],
    ],
    [-2, 2],
  ],
  [
    'a fast ball passes on all of its speed',
    [
      ['rubber', -0.55, 0],
      ['rubber', 8, -15],
    ],
    [-15, 0],
  ],
  [
    'a crate slides into another',
    [
      ['crate', -4, 6],
      ['crate', 0.6, 0],
    ],
    [3, 3],
  ],
])('%s', async (_, cast, speeds) => {
  const near = speeds.map((speed) => expect.closeTo(speed, 0.3));
  expect(await play(cast, 1, false)).toEqual(near);
  for (const hosts of [1, 2]) expect(await play(cast, hosts, true)).toEqual(near);
});
