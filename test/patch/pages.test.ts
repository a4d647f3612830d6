import { expect, test } from 'vitest';
import { z } from 'zod';
import { defineEntity, defineWorld } from '../../api/index.ts';
import { releaseOf } from '../../runtime/placement/release.ts';
import { pageContractOf, pageMisfit } from '../../runtime/schema/page-contract.ts';
import { meshOf } from '../support/mesh.ts';
import * as mini from 'zod/mini';

const floor = { box: [40, 1, 40], position: [0, -1.5, 0] };
const fields = { gold: z.int().default(7), mood: z.enum(['glad', 'sad']).default('glad') };

function worldOf({ player = {}, kinds = { crate: defineEntity({}) }, ...rest }: any = {}): any {
  const spec = {
    state: z.object(fields),
    ownerState: z.object({ bag: z.array(z.object({ item: z.string() })).default([]) }),
    input: z.object({ x: z.number().min(-1).max(1) }),
    commands: { dig: { payload: z.object({ tool: z.enum(['spade', 'pick']) }), reply: z.int() } },
    events: { hurt: z.number() },
    body: { radius: 0.4, height: 1.8 },
    move() {},
    ...player,
  };
  const containers = [{ id: 'hall', center: [0, 0, 0], size: [90, 9, 90] }];
  const entities = { player: defineEntity(spec), ...kinds };
  return defineWorld({
    pawn: 'player',
    containers,
    entities,
    geometry: [floor],
    events: { news: z.string() },
    ...rest,
  });
}

const misfitOf = (before, after) =>
  pageMisfit(pageContractOf(worldOf(before)['~model']).terms, pageContractOf(worldOf(after)['~model']).terms);
const state = (shape) => ({ player: { state: z.object(shape) } });
const dig = (shape) => ({ player: { commands: { dig: { payload: z.object(shape), reply: z.int() } } } });
const tool = z.enum(['spade', 'pick']);
const land = (height: number) => ({
  endless: { id: 'wild', size: [64, 64, 64], geometry: ({ center }) => [{ box: [64, height, 64], position: center }] },
});

test.each([
  [state({ coins: fields.gold, mood: fields.mood }), 'player.state.gold is gone'],
  [state({ ...fields, gold: z.string().default('') }), 'player.state.gold can now be string'],
  [state({ ...fields, gold: z.int().optional() }), 'player.state.gold can now be nothing'],
  [state({ ...fields, mood: z.enum(['glad', 'sad', 'mad']).default('sad') }), 'player.state.mood can now be "mad"'],
  [
    { player: { ownerState: z.object({ bag: z.array(z.object({ id: z.string() })).default([]) }) } },
    'player.ownerState.bag[].item is gone',
  ],
  [{ kinds: {} }, 'the kind crate is gone'],
  [{ player: { commands: {} } }, 'player.commands.dig is gone'],
  [dig({ tool: z.enum(['spade']) }), 'player.commands.dig.payload.tool can no longer be "pick"'],
  [dig({ tool, depth: z.int() }), 'player.commands.dig.payload.depth is new, and has no default'],
  [{ player: { events: {} } }, 'player.events.hurt is gone'],
  [{ events: { news: z.int() } }, 'events.news can now be integer'],
  [{ player: { input: z.object({ x: z.number().min(0).max(1) }) } }, 'player.input.x has another minimum'],
  [{ player: { input: z.object({ east: z.number() }) } }, 'player.input.x is gone'],
  [{ player: { body: { radius: 0.5, height: 1.8 } } }, 'player.body has changed'],
  [{ tickRate: 20 }, 'the tick rate has changed'],
  [{ geometry: [{ ...floor, position: [0, -1.49, 0] }] }, 'the geometry has changed'],
  [land(1), 'the endless land has changed'],
])('a page does not fit change %#', (change, misfit) => expect(misfitOf({}, change)).toBe(misfit));

test.each([
  state({ ...fields, xp: z.int().default(0) }),
  state({ ...fields, mood: z.enum(['glad']).default('glad') }),
  dig({ tool: z.enum(['spade', 'pick', 'drill']), depth: z.int().default(1) }),
  { player: { input: z.object({ x: z.number(), jump: z.boolean().default(false) }) } },
  { player: { serverState: z.object({ secret: z.int().default(0) }), messages: { poke: {} } } },
  { player: { body: { radius: 0.4, height: 1.8, mass: 99 } } },
])('a page fits change %#', (change) => expect(misfitOf({}, change)).toBeUndefined());

test('generated land is judged by what its generator makes', () => {
  expect([misfitOf(land(1), land(1)), misfitOf(land(1), land(2))]).toEqual([undefined, 'the endless land has changed']);
});

test('a schema that offers no JSON Schema is found out by validating samples', () => {
  const of = (shape) => ({ player: { state: mini.object(shape) } });
  const gold = mini._default(mini.int(), 0);
  const bag = (key: string) => mini.optional(mini.array(mini.object({ [key]: mini.string() })));
  expect('jsonSchema' in gold['~standard']).toBe(false);
  const before = of({ gold, bag: bag('item') });
  expect(misfitOf(before, of({ gold, bag: bag('item'), xp: gold }))).toBeUndefined();
  expect(misfitOf(before, of({ coins: gold, bag: bag('item') }))).toBe('player.state.gold is gone');
  expect(misfitOf(before, of({ gold, bag: bag('id') }))).toBe('player.state.bag[].item is gone');
  expect(misfitOf(before, of({ gold: mini.string(), bag: bag('item') }))).toBe('player.state.gold can now be string');
});

test('a release is the same with a random default or a recursive schema, and another with one more field', () => {
  const idOf = (more = {}) => {
    const tree = z.object({ kids: z.lazy(() => z.array(tree)).default([]) });
    return releaseOf(worldOf(state({ luck: z.number().default(Math.random), tree, ...more }))['~model']).id;
  };
  expect(idOf()).toBe(idOf());
  expect(idOf({ xp: z.int().optional() })).not.toBe(idOf());
});

/** A mesh with an open page that predicts, and a bot that does not. */
async function patched(change) {
  const gameOf = (world) => {
    const commands = Object.fromEntries([...world['~model'].pawn.commands.keys()].map((name) => [name, () => 1]));
    return world.implement({ firstJoin: () => ({ container: 'hall' }), entities: { player: { commands } } });
  };
  const mesh = await meshOf(gameOf(worldOf()), { hosts: 1 });
  const [page, bot] = [await mesh.connect({ predict: true }), await mesh.connect()];
  await mesh.settle(mesh.virtual.addHost('new', undefined, gameOf(worldOf(change))['~model']).node.ready);
  await mesh.run(2);
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('has switched')]);
  return { mesh, page, bot };
}

test('open pages play on after additions, beside a kind that they have never heard of', async () => {
  const dragon = defineEntity({ state: z.object({ hp: z.int().default(1) }), body: { radius: 1 } });
  const { mesh, page, bot } = await patched({
    player: { state: z.object({ ...fields, xp: z.int().default(0) }) },
    kinds: { crate: defineEntity({}), dragon },
  });
  const id = await mesh.spawn('container/hall', 'dragon', { position: [3, 0, 0] });
  await mesh.run(1);
  for (const client of [page, bot]) {
    expect(await mesh.settle(client.command('dig', { tool: 'pick' }))).toBe(1);
    expect([client.status, client.me.state.gold, client.get(id).position[0]]).toEqual([
      'playing',
      7,
      expect.closeTo(3),
    ]);
  }
});

test('open pages are closed when a command goes, with what changed', async () => {
  const { page, bot } = await patched({ player: { commands: { mine: {} } } });
  const message = 'This page does not fit the game: player.commands.dig is gone. Reload the page.';
  for (const client of [page, bot]) expect(await client.closed).toEqual({ reason: 'Incompatible', message });
});

test('new geometry closes only a client that predicts against it', async () => {
  const { page, bot } = await patched({ geometry: [floor, { radius: 1, position: [9, 0, 9] }] });
  expect([page.status, bot.status]).toEqual(['closed', 'playing']);
});
