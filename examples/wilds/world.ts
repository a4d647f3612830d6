// What hosts and browsers agree on. The behaviour is in server.ts and rules/, which no browser loads.
import { type ContractOf, defineEntity, defineWorld, type Quat, rotate, yaw } from 'seamline';
import { z } from 'zod';
import { fullHealth, goods, pieces, resources, startingCoins, wolfHealth } from './catalog.ts';
import { caveGeometry, endless } from './terrain.ts';

const idOf = <Kind extends string>(kind: Kind) => z.templateLiteral([`${kind}:` as const, z.string()]);
const text = (maxLength: number) =>
  z
    .string()
    .trim()
    .max(maxLength)
    .regex(/[^\s\p{C}\p{Default_Ignorable_Code_Point}]/u, 'Write something.');
const name = text(16);
const count = z.int().min(0).default(0);
const point = z.tuple([z.number(), z.number(), z.number()]).readonly();
const person = z.object({ id: idOf('player'), name });
const roster = z.record(idOf('player'), name).default({});
const line = z.object({ name, text: text(200) });
const richest = z.array(person.extend({ coins: z.int(), online: z.boolean() }));
const offer = z.object({ item: z.enum(goods), count: z.int().min(0).max(999), price: z.int().min(1).max(999) });
const pieceType = z.enum(['wall', 'door', 'floor', 'stall']);

/** The way to go, in the world's own axes. A cart takes the same input as its driver's legs. */
const axis = z.number().min(-1).max(1).default(0);
const input = z.object({ x: axis, z: axis, jump: z.boolean().default(false) });

/** The angle that `yaw` would turn into this rotation. */
export const headingOf = ([, y, , w]: Quat): number => 2 * Math.atan2(y, w);

const player = defineEntity({
  body: { radius: 0.4, height: 1.8 },
  state: z.object({
    name: name.default('Stranger'),
    health: z.int().min(0).default(fullHealth),
    guild: idOf('guild').nullable().default(null),
  }),
  ownerState: z.object({
    wood: count,
    stone: count,
    ore: count,
    coins: count.default(startingCoins),
    /** All that the wolves have ever taken. */
    lost: z.record(z.enum(goods), count).default({ wood: 0, stone: 0, ore: 0 }),
    claim: z
      .object({ banner: idOf('banner'), center: point })
      .nullable()
      .default(null),
    party: idOf('party').nullable().default(null),
  }),
  serverState: z.object({
    /** By slot. */
    built: z.record(z.string(), idOf('piece')).default({}),
    busyUntil: z.number().default(0),
    holdsCave: z.boolean().default(false),
  }),
  search: { index: ['coins'] },
  input,
  move(body, { x, z, jump }) {
    const speed = 6 / Math.max(1, Math.hypot(x, z));
    body.velocity = [x * speed, 0, z * speed];
    if (x !== 0 || z !== 0) body.rotation = yaw(Math.atan2(x, z));
    if (jump) body.jump(5);
  },
  commands: {
    rename: name,
    gather: {
      payload: idOf('resource'),
      reply: z.object({ item: z.enum([...goods, 'coins']), amount: z.int(), left: z.int() }),
    },
    strike: { payload: idOf('wolf'), reply: z.object({ bounty: z.int() }) },
    claim: {},
    abandon: {},
    build: { payload: z.object({ type: pieceType, at: point }), reply: idOf('piece') },
    demolish: idOf('piece'),
    toggle: idOf('piece'),
    stock: offer.extend({ stall: idOf('piece') }),
    buy: offer.extend({ stall: idOf('piece'), count: offer.shape.count.min(1) }),
    joinGuild: name,
    leaveGuild: {},
    say: line.shape.text,
    joinParty: name,
    leaveParty: {},
    board: idOf('cart'),
    alight: {},
    rank: {},
  },
  messages: {
    pulse: {},
    heal: {},
    bitten: { offline: 'drop' },
    sold: { payload: offer.extend({ buyer: name }), offline: 'drop' },
  },
  events: { swung: z.object({ at: z.string() }), fainted: z.object({}), sold: offer.extend({ buyer: name }) },
});

/** A tree, a rock, a vein of ore or a chest. With no swings `left` it is not solid, until it has grown back. */
const resource = defineEntity({
  state: z.object({ type: z.enum(['tree', 'rock', 'vein', 'chest']), left: z.int().min(0) }),
  body: { type: 'static', shape: ({ type }) => ({ box: resources[type].box }), maxSize: 5 },
  messages: { spent: {}, regrow: {} },
});

/** Something built. A door is open while it is not solid, and only a stall has an `offer`. */
const piece = defineEntity({
  state: z.object({ type: pieceType, owner: person, offer: offer.nullable().default(null) }),
  body: { type: 'static', shape: ({ type }) => ({ box: pieces[type].box }), maxSize: 6 },
  messages: { toggle: {}, remove: {} },
});

/** `plot:<column>,<row>` says whose a plot is, and the banner in its middle shows that to passers-by. */
const plot = defineEntity({
  keyed: true,
  state: z.object({ isTaken: z.boolean().default(false) }),
  messages: { tidy: {} },
});
const banner = defineEntity({ state: z.object({ owner: person }), messages: { remove: {} } });

/** With no health it lies where it fell, until it comes back to its den. */
const wolf = defineEntity({
  body: { type: 'character', radius: 0.4, height: 1 },
  state: z.object({ health: z.int().min(0).default(wolfHealth), isHunting: z.boolean().default(false) }),
  serverState: z.object({ home: point }),
  messages: { think: {}, slain: {}, revive: {} },
});

const cart = defineEntity({
  body: { box: [1.8, 1, 1.8] },
  interior: { size: [1.4, 0.01, 1.4], center: [0, 1.2, 0] },
  serverState: z.object({ home: point, usedAt: z.number().default(0) }),
  input,
  move(body, { x, z }, _state, dt) {
    const push = Math.min(1, Math.hypot(x, z));
    const heading = headingOf(body.rotation);
    const turn = Math.atan2(x, z) - heading;
    if (push > 0) body.rotation = yaw(heading + 3 * dt * Math.atan2(Math.sin(turn), Math.cos(turn)));
    body.velocity = rotate(body.rotation, [0, 0, 13 * push]);
  },
  messages: { taken: {}, check: {} },
});

/** `guild:<name>`. Its members are the players whose `state.guild` names it, and `online` has those who are playing. */
const guild = defineEntity({
  keyed: true,
  state: z.object({ online: roster, chat: z.array(line.extend({ number: z.int() })).default([]) }),
  messages: { came: person, went: idOf('player'), say: line, disband: {} },
});

/** `party:<name>`, or `party:<player's id>` for someone who goes alone. Its cave is the scope `cave/party:<name>`. */
const party = defineEntity({ keyed: true, state: z.object({ members: roster }), messages: { tidy: {} } });

/** There is one: `board:richest`. */
const board = defineEntity({
  keyed: true,
  state: z.object({ richest: richest.default([]) }),
  serverState: z.object({ isAsking: z.boolean().default(false) }),
  messages: { refresh: {}, ranked: richest, rested: {} },
});

/** There is one: `sky:sun`. It remembers the first sunrise, so that a new world begins in the morning. */
const sky = defineEntity({ keyed: true, state: z.object({ dawnAt: z.number().default(0) }), messages: { rise: {} } });

export const world = defineWorld({
  pawn: 'player',
  entities: { player, resource, piece, plot, banner, wolf, cart, guild, party, board, sky },
  endless,
  interest: { viewRadius: 80 },
  runtimePortals: ['cave'],
  templates: { cave: { containers: [{ id: 'hall', center: [0, 0, 14], size: [28, 20, 40] }], geometry: caveGeometry } },
  tasks: { richest: { payload: z.int(), reply: richest } },
});

export type Wilds = ContractOf<typeof world>;
