import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { meshOf } from '../support/mesh.ts';
import { checkout, linkedProject, run, tsc } from '../support/shell.ts';

/** A project that holds the page's code. */
function extract(): string {
  const folder = linkedProject();
  const page = readFileSync(join(checkout, 'docs', 'recipes.md'), 'utf8');
  for (const [, heading, body] of page.matchAll(/^```ts\n(.*)\n([^]*?)^```$/gm)) {
    expect(heading).toMatch(/^\/\/ \w+\.ts$/);
    writeFileSync(join(folder, heading.slice(3)), body);
  }
  return folder;
}

/** A recipe on three hosts, with its players a metre from the border, on alternate sides and gateways. */
async function play(recipe: string, count: number, seed: number) {
  const mesh = await meshOf((await import(join(extract(), `${recipe}.ts`))).default, { hosts: 3, seed });
  await mesh.move('west', 'host-2');
  await mesh.move('east', 'host-3');
  const players: any[] = [];
  for (let index = 0; index < count; index++) {
    // The seed decides whose commands come a little later.
    const latencyMs = ((index + seed) % 3) * 15;
    const client = await mesh.connect({ identity: `p${index}`, host: `host-${(index % 3) + 1}`, latencyMs });
    const [container, x] = index % 2 ? ['east', -49] : ['west', 49];
    await mesh.ask(`entity/${client.me.id}`, 'sys.teleport', { container, position: [x, 0, 0] });
    players.push(client);
  }
  await mesh.run(1);
  expect((await mesh.describe(players[0].me.id)).host).not.toBe((await mesh.describe(players[1].me.id)).host);

  /** Sends the commands at once, and gives each one's reply, or the words of its refusal. */
  async function race(...commands: [client: any, name: string, payload?: unknown][]) {
    const ends = commands.map(([client, name, payload]) =>
      client.command(name, payload).then(
        (reply) => reply ?? 'done',
        ({ message }) => message,
      ),
    );
    const replies = await mesh.settle(Promise.all(ends));
    await mesh.run(0.5);
    return replies;
  }
  const stored = async (kind) => (await mesh.census()).filter((entity) => entity.kind === kind);
  return { mesh, players, race, stored };
}

test('the recipes compile', async () => {
  const folder = extract();
  cpSync(join(checkout, 'examples', 'starter', 'tsconfig.json'), join(folder, 'tsconfig.json'));
  expect(await run(folder, tsc, '--listFiles')).toMatch(/\/trade\.ts$/m);
});

describe.each([1, 2])('with seed %d', (seed) => {
  test('a trade needs the same terms from both, and happens once', async () => {
    const { players, race } = await play('trade', 2, seed);
    const [ada, bob] = players;
    const trade = (from, to, give, want) => [from, 'trade', { partner: to.me.id, give, want }] as [any, string, object];
    const bags = () => players.map(({ me }) => me.ownerState.bag);
    const swapped = [
      { axe: 0, rope: 2, gem: 0 },
      { axe: 2, rope: 0, gem: 0 },
    ];

    expect(
      await race(trade(ada, ada, 'axe', 'axe'), [bob, 'trade', { partner: 'x', give: 'axe', want: 'axe' }]),
    ).toEqual(['They are not here.', 'They are not here.']);
    expect(await race(trade(ada, bob, 'axe', 'axe'), trade(bob, ada, 'rope', 'axe'))).toEqual(['offered', 'offered']);
    expect(bob.get(ada.me.id).state.offer).toEqual({ partner: bob.me.id, give: 'axe', want: 'axe' });
    await race(trade(bob, ada, 'gem', 'axe'));
    expect(await race(trade(ada, bob, 'axe', 'gem'))).toEqual(['An item is missing.']);

    const both = await race(trade(ada, bob, 'axe', 'rope'), trade(bob, ada, 'rope', 'axe'));
    expect([both.toSorted(), bags()]).toEqual([['offered', 'swapped'], swapped]);

    await race(trade(ada, bob, 'rope', 'axe'));
    const [, end] = await race([ada, 'withdraw'], trade(bob, ada, 'axe', 'rope'));
    expect(bags()).toEqual({ offered: swapped, swapped: players.map(() => ({ axe: 1, rope: 1, gem: 0 })) }[end]);
  });

  test('only those who open a chest see it, and one of them gets its gem', async () => {
    const { players, race } = await play('chest', 3, seed);
    const [ada, bob, eve] = players;
    const seen = () => players.map((client) => client.all('chest').map(({ state }) => state.items));
    expect(seen()).toEqual([[], [], []]);
    expect(await race([ada, 'open', 'owl'], [bob, 'open', 'owl'], [eve, 'open', 'cat'], [eve, 'take', 'gem'])).toEqual([
      'done',
      'done',
      'Nothing opens.',
      'No chest is open here.',
    ]);
    expect(seen()).toEqual([[['gem']], [['gem']], []]);

    const ends = await race([ada, 'take', 'gem'], [bob, 'take', 'gem']);
    expect(ends.toSorted()).toEqual(['It is gone.', 'done']);
    expect([ada, bob].map(({ me }) => me.ownerState.items)).toEqual(ends.map((end) => (end === 'done' ? ['gem'] : [])));
    await race([bob, 'close']);
    expect(seen()).toEqual([[[]], [], []]);
  });

  test('a name goes to one of those who want it, and is free once given up', async () => {
    const { players, race, stored } = await play('names', 3, seed);
    const rename = (...names) => race(...names.map((name, index) => [players[index], 'rename', name] as any));
    const names = () => players.map(({ me }) => me.state.name);
    const [before, wanted] = [
      ['Ada', 'Bob', 'Eve'],
      ['Owl', 'OWL', 'owl'],
    ];
    await rename(...before);
    expect(await rename('Bob', 'Eve', 'Ada')).toEqual(players.map(() => 'That name is taken.'));

    const ends = await rename(...wanted);
    expect(ends.toSorted()).toEqual(['That name is taken.', 'That name is taken.', 'done']);
    expect(names()).toEqual(ends.map((end, index) => (end === 'done' ? wanted : before)[index]));
    const ids = names().map((name) => `name:${name.toLowerCase()}`);
    expect((await stored('name')).map(({ id }) => id).sort()).toEqual(ids.sort());

    const winner = ends.indexOf('done');
    const other = players[(winner + 1) % 3];
    expect(await race([players[winner], 'rename', 'oWl'], [other, 'rename', before[winner]])).toEqual(['done', 'done']);
    expect(await race([other, 'rename', 'owl'])).toEqual(['That name is taken.']);
  });

  test.each([null, 'host-2', 'host-3'])('one of two overlapping claims is whole, with %s killed', async (host) => {
    const { mesh, players, stored } = await play('land', 2, seed);
    const claims = Promise.allSettled(players.map((client) => client.command('claim')));
    await mesh.step(seed);
    if (host) mesh.killHost(host);
    const ends = await mesh.settle(claims);
    await mesh.run(5);

    expect(ends.flatMap(({ reason }) => reason?.message ?? [])).toEqual(['Some of this land is taken.']);
    expect(players.map(({ me }) => me.ownerState.gold)).toEqual(ends.map(({ reason }) => (reason ? 100 : 40)));
    const owner = players[ends.findIndex(({ reason }) => !reason)].me.id;
    expect((await stored('flag')).map(({ state }) => state.owner)).toEqual([owner]);
    const plots: any[] = [];
    for (const column of [-2, -1, 0, 1])
      for (const row of [-1, 0, 1]) plots.push(await mesh.describe(`plot:${column},${row}`));
    expect(plots.filter(({ host }) => host !== null).map(({ state }) => state.owner)).toEqual(Array(9).fill(owner));
  });

  test("a guild's seats are not oversold, and only its members hear it, in one order", async () => {
    const { players, race, stored } = await play('guild', 10, seed);
    const heard = new Map(players.map((client) => [client, [] as string[]]));
    for (const [client, lines] of heard)
      client.onEnter('guild', (guild) => guild.on('said', ({ text }) => lines.push(text)));
    const all = (clients, name, payload?) => race(...clients.map((client) => [client, name, payload?.(client)]));

    const ends = await all(players, 'join', () => 'Owls');
    const [members, others] = ['done', 'It is full.'].map((end) => players.filter((_, index) => ends[index] === end));
    expect([members.length, others.length]).toEqual([8, 2]);
    const ids = members.map(({ me }) => me.id).sort();
    for (const client of members) expect(client.get('guild:Owls').state.members.toSorted()).toEqual(ids);

    await all(players, 'say', ({ me }) => me.id);
    const order = [...heard.get(members[0])!];
    expect(order.toSorted()).toEqual(ids);
    await race([members[0], 'leave']);
    await race([members[1], 'say', 'Bye']);
    expect([...members, ...others].map((client) => heard.get(client))).toEqual([
      order,
      ...Array.from({ length: 7 }, () => [...order, 'Bye']),
      [],
      [],
    ]);
    await all(members.slice(1), 'leave');
    expect(await stored('guild')).toEqual([]);
  });

  test('a leaderboard has the ten best, after a reload and a crash too', async () => {
    const { mesh, players } = await play('board', 12, seed);
    const { asker } = mesh.virtual.host('host-1').node;
    const earned = [1, 2].flatMap(() =>
      players.map(({ me }, index) => asker.ask(`entity/${me.id}`, 'earn', index + 1)),
    );
    await mesh.settle(Promise.all(earned));
    mesh.killHost((await mesh.describe('board:points')).host);
    await mesh.run(6);
    const top = players.map(({ me }, index) => ({ id: me.id, points: 2 * (index + 1) })).reverse();
    players[0].close();
    players[0] = await mesh.connect({ identity: 'p0' });
    await mesh.run(0.5);
    for (const client of players) expect(client.get('board:points').state.top).toEqual(top.slice(0, 10));
  });
});
