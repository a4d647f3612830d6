import { type ContractOf, defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';

/** How far a player can strike or take. It is within the ghost margin, so a seam makes no difference. */
export const reach = 2.5;
export const fullHealth = 10;
export const partySize = 4;
export const offerSeconds = 30;
/** In the dungeon's frame. The vault's own frame has the door at its origin. */
export const door = [12, 0, 6] as const;
export const items = ['potion', 'torch', 'key', 'crown'] as const;
export type Item = (typeof items)[number];

const idOf = <Kind extends string>(kind: Kind) => z.templateLiteral([`${kind}:` as const, z.string()]);
const playerId = idOf('player');
const name = z.string().trim().min(1).max(16);
const item = z.enum(items);
const axis = z.number().min(-1).max(1);
const member = z.object({ id: playerId, name });
const score = member.extend({ gold: z.int() });
const terms = z.object({ seller: member, give: item, want: item });
const offer = terms.extend({ id: z.string(), endsAt: z.number() });

const player = defineEntity({
  version: 2,
  state: z.object({
    name: name.default('Stranger'),
    health: z.int().default(fullHealth),
    inVault: z.boolean().default(false),
  }),
  ownerState: z.object({
    gold: z.int().default(0),
    bag: z.record(item, z.int().min(0)).default({ potion: 2, torch: 1, key: 0, crown: 0 }),
    /** Those made to this player: the latest from each seller. */
    offers: z.array(offer).default([]),
    log: z.array(z.string()).default([]),
  }),
  serverState: z.object({ offersMade: z.int().default(0), strikesAt: z.number().default(0) }),
  input: z.object({ x: axis, z: axis }),
  move(body, input, { inVault }) {
    const [x, , z] = body.position;
    const [west, east, north, south] = inVault ? [-5, 5, Math.abs(x) < 1 ? -1 : 0.5, 9] : [-19, 19, -9, 9];
    const along = (push: number, at: number, low: number, high: number): number =>
      (push < 0 ? at > low : at < high) ? push * 6 : 0;
    body.velocity = [along(input.x, x, west, east), 0, along(input.z, z, north, south)];
  },
  commands: {
    rename: name,
    join: name,
    leave: {},
    strike: { reply: idOf('goblin') },
    take: {},
    drink: {},
    offer: { payload: z.object({ to: playerId, give: item, want: item }), reply: z.string() },
    accept: z.string(),
    unlock: {},
  },
  messages: {
    tell: z.string(),
    wound: z.int(),
    receive: z.object({ item: item.optional(), gold: z.int().default(0) }),
    turnedAway: name,
    offered: { payload: offer, offline: 'drop' },
    lapsed: z.string(),
    outdated: {},
  },
});

const goblin = defineEntity({
  state: z.object({ health: z.int().default(5) }),
  messages: { hit: z.object({ by: playerId }), claw: {}, rise: {} },
});

const loot = defineEntity({
  state: z.object({ item, gold: z.int().default(0) }),
  messages: { take: z.object({ by: playerId }) },
});

/** `party:<name>` */
const party = defineEntity({
  keyed: true,
  version: 2,
  state: z.object({ members: z.array(member).default([]) }),
  serverState: z.object({ hasUnlocked: z.boolean().default(false) }),
  messages: { join: member, leave: playerId, unlock: {} },
});

/** There is one: `board:gold`. */
const board = defineEntity({
  keyed: true,
  version: 2,
  state: z.object({ top: z.array(score).default([]) }),
  messages: { score, recorded: score.extend({ number: z.int() }) },
});

/** Only a world that version 1 stored has these. See `upgrades.ts`. */
const escrow = terms.extend({ buyer: playerId });
const trade = defineEntity({
  keyed: true,
  serverState: z.object({ deal: escrow.optional() }),
  messages: { open: escrow, pay: z.object({ by: playerId, item }), expire: {} },
});

export const world = defineWorld({
  entities: { player, goblin, loot, party, trade, board },
  pawn: 'player',
  containers: [
    { id: 'hall', center: [-10, 0, 0], size: [20, 10, 20] },
    {
      id: 'crypt',
      center: [10, 0, 0],
      size: [20, 10, 20],
      portals: [{ id: 'door', position: [door[0] - 10, 0, door[2]], far: { template: 'vault' } }],
    },
  ],
  templates: { vault: { containers: [{ id: 'room', center: [0, 0, 5], size: [12, 10, 10] }] } },
  events: { news: z.string() },
  tasks: { record: { payload: score, reply: score.extend({ number: z.int() }) } },
});

export type Dungeon = ContractOf<typeof world>;
export type Score = z.infer<typeof score>;
