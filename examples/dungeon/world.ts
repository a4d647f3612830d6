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
const tradeId = idOf('trade');
const name = z.string().trim().min(1).max(16);
const item = z.enum(items);
const axis = z.number().min(-1).max(1);
const member = z.object({ id: playerId, name });
const score = member.extend({ gold: z.int() });
const deal = z.object({ seller: member, buyer: playerId, give: item, want: item });

const player = defineEntity({
  state: z.object({
    name: name.default('Stranger'),
    health: z.int().default(fullHealth),
    inVault: z.boolean().default(false),
  }),
  ownerState: z.object({
    gold: z.int().default(0),
    bag: z.record(item, z.int().min(0)).default({ potion: 2, torch: 1, key: 0, crown: 0 }),
    party: z
      .object({ name, members: z.array(member) })
      .nullable()
      .default(null),
    offers: z.record(tradeId, deal).default({}),
    /** The leaderboard as it stood at login. Changes are announced. */
    top: z.array(score).default([]),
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
    offer: { payload: z.object({ to: playerId, give: item, want: item }), reply: tradeId },
    accept: tradeId,
    unlock: {},
  },
  messages: {
    tell: z.string(),
    wound: z.int(),
    receive: z.object({ item: item.optional(), gold: z.int().default(0) }),
    roster: z.object({ name, members: z.array(member) }),
    turnedAway: name,
    offered: z.object({ trade: tradeId, deal }),
    withdrawn: tradeId,
    top: z.array(score),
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
  serverState: z.object({ members: z.array(member).default([]), hasUnlocked: z.boolean().default(false) }),
  messages: { join: member, leave: playerId, unlock: {} },
});

/** Holds one side of a swap until the other comes. */
const trade = defineEntity({
  keyed: true,
  serverState: z.object({ deal: deal.optional() }),
  messages: { open: deal, pay: z.object({ by: playerId, item }), expire: {} },
});

/** There is one: `board:gold`. */
const board = defineEntity({
  keyed: true,
  serverState: z.object({ top: z.array(score).default([]) }),
  messages: { score, show: playerId, recorded: score.extend({ number: z.int() }) },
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
  events: { top: z.array(score), news: z.string() },
  tasks: { record: { payload: score, reply: score.extend({ number: z.int() }) } },
});

export type Dungeon = ContractOf<typeof world>;
export type Score = z.infer<typeof score>;
