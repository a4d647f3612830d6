// A building site: static bodies, things that they stop, and carriers, on any layout.

import { defineEntity, defineWorld, rotate, yaw } from 'seamline';
import { z } from 'zod';
import { as, handlers, log, messages, note } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';
import { cells, locate, simulationsOf, spawnerOn } from './layouts.ts';

const metres = z.number().default(0);
const input = z.object({ x: metres, z: metres, turn: metres });
const size = z.object({ size: z.tuple([z.number(), z.number(), z.number()]) });
const common = { serverState: log, messages };
const interior = { size: [3, 0.01, 6], center: [0, 1.4, 0] } as const;

/** It speeds up and turns by degrees, so that a wrong velocity or heading would grow. */
function steer(body, { z, turn }, _, dt) {
  const [, y, , w] = body.rotation;
  const speed = Math.hypot(body.velocity[0], body.velocity[2]);
  body.rotation = yaw(2 * Math.atan2(y, w) + turn * dt);
  body.velocity = rotate(body.rotation, [0, 0, speed + (z - speed) * 2 * dt]);
  return undefined;
}

const entities = {
  player: defineEntity({
    ...common,
    body: { radius: 0.4, height: 1.8 },
    input,
    commands: { ride: z.any(), drive: z.any() },
    move: (body, { x, z }) => void (body.velocity = [x, 0, z]),
  }),
  block: defineEntity({
    ...common,
    state: size,
    body: { type: 'static', shape: ({ size }) => ({ box: size }), maxSize: 64 },
  }),
  door: defineEntity({ ...common, body: { type: 'static', box: [0.2, 3, 4] } }),
  wolf: defineEntity({ ...common, body: { type: 'character', radius: 0.4, height: 1 } }),
  crate: defineEntity({ ...common, body: { box: [1, 1, 1] } }),
  raft: defineEntity({ ...common, interior, input, move: steer, updateInterval: 5, priority: 'Low' }),
  cart: defineEntity({ ...common, interior, input, move: steer, body: { box: [2, 1, 2] } }),
  barge: defineEntity({ ...common, interior }),
  director: defineEntity(common),
};

export async function site({ containers = cells, hosts = 3, world = {}, rules = {}, ...options }: any = {}) {
  const touched = (self, { other, began }) => other && note(self, `${began ? '+' : '-'}${other}`);
  const boarding =
    (verb) =>
    (self, [carrier, seat]) =>
      self[verb](carrier, seat);
  const own = { crate: { touched }, player: { commands: { ride: boarding('ride'), drive: boarding('drive') } } };
  const game = defineWorld({
    pawn: 'player',
    entities,
    containers,
    geometry: [{ box: [400, 2, 400], position: [0, -1, 0] }],
    unloadSeconds: 5,
    ...world,
  }).implement({
    firstJoin: () => locate(containers, [-9, 0.92, 10]),
    entities: Object.fromEntries(
      Object.keys(entities).map((name) => [name, { messages: handlers, ...own[name], ...rules[name] }]),
    ),
  } as any);
  const mesh = await meshOf(game, { hosts, ...options });
  const put = spawnerOn(mesh, containers);
  const running = () => simulationsOf(mesh);
  return {
    mesh,
    put,
    running,
    act: (id, script) => as(mesh, id, script),
    block: (at, size, rotation?) => put('block', at, { state: { size }, rotation }),
    at: async (id) => (await mesh.describe(id)).position,
    /** A predicting client with a round trip of 100 ms. */
    join: async (identity = 'a', position?) => {
      const client = await mesh.connect({ identity, predict: true, latencyMs: 50 });
      if (position) await as(mesh, client.me.id, (self) => self.teleport(position));
      client.input({});
      await mesh.run(1);
      const corrections: number[] = [];
      client.onCorrection((error) => corrections.push(error));
      return { client, corrections };
    },
    /** Draws at 60 Hz. */
    draw: async (seconds, frame) => {
      for (let count = 0; count < seconds * 60; count++) {
        await mesh.virtual.clock.runUntil(mesh.virtual.clock.now() + 1000 / 60);
        frame();
      }
    },
  };
}
