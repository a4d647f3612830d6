// A game with bodies. West and east meet at x = 0 over one piece of ground, whose top is y = 0. The door stands in
// the west at z = 20, facing +z.

import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';
import { handlers, log, messages, note } from './hall.ts';

export const [west, east, gate] = ['container/west', 'container/east', 'portal/west/gate'];
const kind = { serverState: log, messages };
const touched = (self, { other, began }) => note(self, `${began ? '+' : '-'}${other?.split(':')[0] ?? 'ground'}`);

export function arena({ portal = {}, hooks = {}, geometry = [], vault = [], world = {} }: any = {}) {
  const door = {
    id: 'gate',
    position: [0, 2, 20],
    aperture: { halfWidth: 2, halfHeight: 2 },
    far: { template: 'vault' },
    ...portal,
  };
  return defineWorld({
    tickRate: 30,
    pawn: 'player',
    entities: {
      player: defineEntity({
        ...kind,
        body: { radius: 0.4, height: 1.8 },
        input: z.object({ x: z.number().default(0), z: z.number().default(0), jump: z.boolean().default(false) }),
        move(body, { x, z, jump }) {
          body.velocity = [x, 0, z];
          if (jump) body.jump(5);
        },
        commands: { shoot: { payload: z.object({ aim: z.any(), rewind: z.boolean() }), reply: z.string() } },
      }),
      crate: defineEntity({ ...kind, body: { box: [1, 1, 1] } }),
      ball: defineEntity({ ...kind, body: { radius: 0.25, friction: 0 } }),
      boulder: defineEntity({ ...kind, body: { box: [2, 2, 2], mass: 5000, pushable: false } }),
      runner: defineEntity({ ...kind, body: { radius: 0.3, height: 1.8, type: 'character' } }),
      zone: defineEntity({ ...kind, body: { box: [4, 4, 4], type: 'trigger' } }),
      wagon: defineEntity({ ...kind, interior: { size: [3, 2, 6], center: [0, 1, 0] } }),
      boat: defineEntity({ ...kind, interior: { size: [2, 2, 4], center: [0, 1, 0] } }),
    },
    containers: [
      { id: 'west', center: [-20, 0, 0], size: [40, 40, 100], portals: [door] },
      { id: 'east', center: [20, 0, 0], size: [40, 40, 100] },
    ],
    geometry: [{ id: 'ground', box: [200, 2, 200], position: [0, -1, 0] }, ...geometry],
    templates: {
      vault: {
        containers: [{ id: 'room', center: [0, 0, 30], size: [40, 40, 60] }],
        geometry: [{ box: [100, 2, 200], position: [0, -3, 0] }, ...vault],
      },
    },
    ...world,
  }).implement({
    firstJoin: () => ({ container: 'west', position: [10, 0.92, 0] }),
    entities: {
      ...Object.fromEntries(
        ['crate', 'boulder', 'runner', 'wagon', 'boat'].map((name) => [name, { messages: handlers }]),
      ),
      ball: { messages: handlers, touched },
      zone: { messages: handlers, touched },
      player: {
        messages: handlers,
        commands: { shoot: (self, { aim, rewind }) => self.raycast('runner', aim, 100, { rewind })?.id ?? 'missed' },
      },
    },
    portals: { gate: { refused: (self, { reason }) => note(self, reason), ...hooks } },
  } as any);
}

/** Spawns at a position in the public world's frame. */
export const put = (mesh, name, [x, y, z], init = {}) =>
  mesh.spawn(x < 0 ? west : east, name, { position: [x + (x < 0 ? 20 : -20), y, z], ...init });
