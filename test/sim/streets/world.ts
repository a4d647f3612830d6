// The world of `streets`: a small one, with one of everything.

import { z } from 'zod';
import { defineEntity, defineWorld, grid, yaw } from '../../../api/index.ts';
import { accountState, deal } from './accounts.ts';
import { ball, shelf } from './balls.ts';
import { gossipState, rumour } from './gossip.ts';
import { pilgrim } from './pilgrim.ts';
import { watcherState, wisp } from './wisps.ts';

export const parties = ['red', 'blue'];
export const streets = ['street-0-0', 'street-1-0', 'street-2-0'];
export const door = 'portal/street-1-0/door';
export const tickMs = 100;

const anyId = z.string();
/** Each coin has a name, so that one which is lost cannot hide one which is doubled. */
const coin = z.string();
const purse = { coins: z.array(coin).default([]) };
const scrawl = z.record(z.string(), z.string());
const count = z.int().default(0);
const numbers = z.array(z.int()).default([]);
const parcel = z.object({ number: z.int(), stuffing: z.string() });
const audit = z.object({ trader: z.string(), number: z.int() });
/** The latest `self.now` that it has seen. */
const dated = { seenAt: z.number().default(0) };
/** Its top is where a player who stands at y = 0 has their feet. */
const floor = (x) => [{ box: [400, 2, 400], position: [x, -1.92, 0] }] as const;

export const world = defineWorld({
  tickRate: 1000 / tickMs,
  reconnectSeconds: 3,
  unloadSeconds: 2,
  pawn: 'player',
  entities: {
    player: defineEntity({
      state: z.object({ ...purse, scrawl: scrawl.default({}) }),
      ownerState: z.object({ notes: z.array(z.string()).default([]) }),
      serverState: z.object({ ...accountState, ...dated, ...gossipState, ...watcherState, parcels: numbers }),
      body: { radius: 0.4, height: 1.8 },
      input: z.object({ x: z.number(), z: z.number() }),
      move(body, { x, z }) {
        body.velocity = [x, 0, z];
      },
      commands: { note: z.object({ line: z.string(), scrawl, login: z.int() }), pay: anyId, deal },
      messages: { coin, parcel, beckoned: anyId, rumour },
    }),
    pet: defineEntity({ state: z.object({ owner: z.string() }) }),
    trader: defineEntity({
      state: z.object({ ...purse, name: z.string(), beats: count, done: z.boolean().default(false) }),
      serverState: z.object({
        ...dated,
        auditsAsked: numbers,
        auditsAnswered: numbers,
        marks: z.array(z.string()).default([]),
        known: z.array(anyId).default([]),
        misfires: count,
      }),
      messages: { coin, beat: z.int(), mark: z.string(), audited: audit, steer: {}, yearly: {} },
    }),
    crate: defineEntity({
      state: z.object({ ...purse, name: z.string() }),
      body: { box: [1, 1, 1] },
      messages: { coin, steer: {} },
    }),
    cart: defineEntity({
      state: z.object({ name: z.string() }),
      interior: { size: [2, 2, 2] },
      messages: { steer: {} },
    }),
    mayfly: defineEntity({ state: z.object(purse), messages: { coin, die: {} } }),
    bank: defineEntity({
      keyed: true,
      state: z.object(purse),
      serverState: z.object({ ...dated, ...gossipState }),
      messages: { coin, rumour, visit: {} },
    }),
    gossip: defineEntity({ serverState: z.object(gossipState), messages: { rumour, steer: {} } }),
    /** Two ways to count a container's ticks, since state and motion are journaled apart. */
    counter: defineEntity({ serverState: z.object({ ...dated, ticks: count }) }),
    riser: defineEntity({}),
    wisp,
    ball,
    pilgrim,
    /** Has a repeating timer, and works out for itself which turn is due. */
    metronome: defineEntity({
      serverState: z.object({ since: z.number().default(0), turn: count }),
      messages: { turn: {} },
    }),
    /** Sends a flood of large messages, or starts a storm of small ones. */
    pest: defineEntity({
      serverState: z.object({ victim: anyId.optional(), parcelsSent: count, parcels: numbers }),
      messages: { echo: {} },
    }),
    /** Stands on the moor, which is loaded only while somebody looks. */
    stone: defineEntity({}),
    /** Counts the stones from afar, too seldom to keep them fetched. `begun` is written before it looks. */
    scout: defineEntity({
      serverState: z.object({
        begun: count,
        looks: count,
        misses: count,
        stone: anyId.optional(),
        done: z.boolean().default(false),
      }),
      messages: { look: {} },
    }),
    /** Runs to and fro over a seam, behind the portals. */
    jogger: defineEntity({ messages: { jog: {} } }),
    fund: defineEntity({ keyed: true, serverState: z.object(accountState) }),
    /** An account that roams and deals by itself. */
    dealer: defineEntity({ serverState: z.object(accountState), messages: { deal: {} } }),
    auditor: defineEntity({ serverState: z.object({ wrongTotals: numbers }), messages: { audit: {} } }),
    /** Takes longer to go down a slow link than a client waits for a silent gateway. */
    mural: defineEntity({ state: z.object({ paint: z.string() }) }),
    /** Shows that its container takes an ask, fires a timer, commits and starts a task. */
    probe: defineEntity({ serverState: z.object({ name: z.string() }), messages: { go: {}, die: {} } }),
  },
  tasks: { audit: { payload: audit, reply: audit }, report: { payload: z.string() } },
  containers: [
    ...grid({ id: 'moor', cells: [2, 1], size: [12, 20, 24], center: [0, 0, 150] }),
    ...grid({
      id: 'street',
      cells: [3, 1],
      size: [12, 20, 24],
      portals: {
        'street-1-0': [
          { id: 'door', position: [0, 0, 2], aperture: { halfWidth: 5, halfHeight: 5 }, far: { template: 'vault' } },
        ],
        'street-2-0': [
          {
            id: 'arch',
            position: [0, 0, 2],
            aperture: { halfWidth: 3, halfHeight: 5 },
            far: { scope: 'plaza', origin: [500, 0, 0], rotation: yaw(Math.PI) },
          },
        ],
      },
    }),
  ],
  geometry: [...floor(0), shelf],
  templates: {
    vault: {
      geometry: floor(0),
      containers: [
        { id: 'porch', center: [0, 0, 1.5], size: [40, 20, 3] },
        { id: 'room', center: [0, 0, 13], size: [40, 20, 20] },
      ],
    },
  },
  scopes: { plaza: { geometry: floor(500), containers: [{ id: 'square', center: [500, 0, 0], size: [40, 20, 40] }] } },
});
