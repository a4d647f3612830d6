// What hosts and browsers agree on. The behaviour is in server.ts, which no browser loads.
import { type ContractOf, defineEntity, defineWorld, grid, type Quat, rotate, yaw } from 'seamline';
import { z } from 'zod';
import { roomGeometry, townGeometry } from './geometry.ts';
import { aperture, cellMetres, cellsAcross, doors, middleHeights } from './layout.ts';

/** How far away someone can be handed a coin. */
export const reachMetres = 4;
const walkMetresPerSecond = 5;
const turnRadiansPerSecond = 2.2;

/** The angle that `yaw` would turn into this rotation. */
export function headingOf(rotation: Quat): number {
  const [x, , z] = rotate(rotation, [0, 0, 1]);
  return Math.atan2(x, z);
}

const axis = z.number().min(-1).max(1).default(0);
const pace = z.number().min(0).max(15);
const coins = z.int().min(0);

const player = defineEntity({
  body: { radius: 0.4, height: 1.8 },
  state: z.object({ coins: coins.default(10) }),
  ownerState: z.object({ host: z.string().default('') }),
  serverState: z.object({ doorsHeld: z.array(z.enum(['vault', 'garden'])).default([]) }),
  // Input is relative to the body. A portal turns the body, so a held key means the same on the far side.
  input: z.object({ forward: axis, left: axis, turn: axis }),
  move(body, { forward, left, turn }, _state, dt) {
    if (turn !== 0) body.rotation = yaw(headingOf(body.rotation) + turn * turnRadiansPerSecond * dt);
    const speed = walkMetresPerSecond / Math.max(1, Math.hypot(forward, left));
    body.velocity = rotate(body.rotation, [left * speed, 0, forward * speed]);
  },
  commands: {
    give: {
      payload: z.object({ to: z.templateLiteral([z.enum(['player', 'npc']), ':', z.string()]) }),
      reply: z.enum(['given', 'noCoins', 'outOfReach']),
    },
    throw: { reply: z.enum(['thrown', 'noCrate']) },
    ride: { reply: z.enum(['boarded', 'left', 'noCart']) },
  },
  messages: { coin: {}, lookAround: {} },
  events: { paid: z.object({}) },
});

// NPCs and pets have no bodies, so the crowd costs the physics nothing.
const npc = defineEntity({
  state: z.object({ coins: coins.default(3) }),
  serverState: z.object({ metresPerSecond: pace.default(1.4) }),
  // `setPace` is for scripts, which can hurry the crowd or halt it.
  messages: { coin: {}, stroll: {}, setPace: z.object({ metresPerSecond: pace }) },
  events: { paid: z.object({}) },
});

const pet = defineEntity({
  state: z.object({ owner: z.templateLiteral(['player:', z.string()]) }),
});

const vector = z.tuple([z.number(), z.number(), z.number()]);
const crateMetres = 2 * middleHeights.crate;

const crate = defineEntity({
  body: { box: [crateMetres, crateMetres, crateMetres] },
  messages: {
    claim: z.object({ party: z.string() }),
    crumble: {},
    fling: z.object({ party: z.string(), velocity: vector, spin: vector }),
  },
});

/** Its position is the middle of its deck. With no body it drives through the crowd, and runs nobody over. */
const cart = defineEntity({ interior: { size: [1.6, 0.01, 3.2], center: [0, middleHeights.player, 0] } });

/** One stands in the middle of each container of the town, and tells everyone which host runs it. */
const plot = defineEntity({
  state: z.object({ host: z.string() }),
  serverState: z.object({ restocksAt: z.number().default(0) }),
  alwaysRelevant: true,
});

/** There is one, `usher:town`, which knows whose turn it is among the spots for new players. */
const usher = defineEntity({ keyed: true, serverState: z.object({ next: z.int().default(0) }) });

/** Its window is wide and deep enough to show the whole town to someone who looks back out. */
const doorway = { position: [0, 0, 0], aperture, windowMargin: 50, windowDepth: 50 } as const;

export const world = defineWorld({
  entities: { player, npc, pet, crate, cart, plot, usher },
  pawn: 'player',
  // More than anyone's reach, so that a seam makes no difference to it.
  ghostMargin: 6,
  geometry: townGeometry,
  containers: grid({
    id: 'town',
    cells: [cellsAcross, cellsAcross],
    size: [cellMetres, 40, cellMetres],
    portals: {
      'town-2-2': [{ ...doorway, id: 'vault', rotation: yaw(doors.vault.heading), far: { template: 'vault' } }],
      'town-1-2': [
        { ...doorway, id: 'garden', rotation: yaw(doors.garden.heading), far: { scope: 'garden', origin: [0, 0, 0] } },
      ],
    },
  }),
  // Both reach back past their door, where a pet comes out that was a few steps behind.
  templates: {
    vault: { containers: [{ id: 'hall', center: [0, 0, 6], size: [24, 40, 24] }], geometry: roomGeometry('vault') },
  },
  scopes: {
    garden: {
      containers: [{ id: 'garden', center: [0, 0, 12], size: [36, 40, 36] }],
      geometry: roomGeometry('garden'),
    },
  },
});

export type Town = ContractOf<typeof world>;
