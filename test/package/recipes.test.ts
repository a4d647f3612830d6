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
async function play(recipe: string, count: number, seed: number, gameOf = (exported) => exported.default) {
  const mesh = await meshOf(gameOf(await import(join(extract(), `${recipe}.ts`))), { hosts: 3, seed });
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

describe('an offer', () => {
  const purse = (gems, gold) => ({ gems, gold, offers: [] });
  const [unsold, sold] = [
    [purse(1, 10), purse(1, 10)],
    [purse(0, 13), purse(2, 7)],
  ];

  async function offering(count = 2, seed = 1) {
    const played = await play('offer', count, seed);
    const [ada, bob] = played.players;
    const offer = async (to = bob) => {
      await played.race([ada, 'offer', { to: to.me.id, price: 3 }]);
      return to.me.ownerState.offers[0];
    };
    const purses = () => Promise.all([ada, bob].map(async ({ me }) => (await played.mesh.describe(me.id)).ownerState));
    return { ...played, ada, bob, offer, purses };
  }

  // The whole sale takes under eight ticks, so a host dies at each of its steps.
  const deaths = ['host-2', 'host-3'].flatMap((host) =>
    Array.from({ length: 9 }, (_, ticks) => [host, ticks] as const),
  );

  test.each(deaths)('is taken up once when %s is killed %d ticks into it', async (host, ticks) => {
    const { mesh, ada, bob, purses } = await offering(2, 3 * ticks + 2);
    // A crash can roll an offer back and deliver it again between two frames. An acceptance in between is refused, and
    // the buyer, who still sees the offer, tries again.
    const accept = (offer) => bob.command('accept', offer).catch(() => bob.me.ownerState.offers.forEach(accept));
    bob.me.watchOwner('offers', (offers) => offers.forEach(accept));
    const offered = ada.command('offer', { to: bob.me.id, price: 3 });
    await mesh.step(ticks);
    if (ticks === 0) expect(bob.me.ownerState).toEqual(unsold[1]);
    if (ticks === 8) expect([ada.me.ownerState, bob.me.ownerState]).toEqual(sold);
    mesh.killHost(host);
    await mesh.settle(offered);
    await mesh.run(35);
    expect([await purses(), [ada.me.ownerState, bob.me.ownerState]]).toEqual([sold, sold]);
  });

  test('lapses at no cost, and an acceptance that races that gives both their due or both their own', async () => {
    const ends = new Set();
    for (let late = -4; late <= 1; late++) {
      const { mesh, bob, offer, race, purses } = await offering();
      const made = await offer();
      await mesh.step(Math.round((made.endsAt - mesh.now()) * 30) + late);
      const [end] = await race([bob, 'accept', made]);
      expect(await purses()).toEqual(end === 'done' ? sold : unsold);
      ends.add(end);
    }
    expect([...ends]).toEqual(['done', 'That offer has ended.']);
  });

  test('is made once, sells a gem to one of two buyers, and pays a seller who has logged out', async () => {
    const { mesh, players, ada, bob, offer, race } = await offering(3);
    expect(await race([ada, 'offer', { to: 'player:nobody', price: 1 }])).toEqual(['They are not here.']);
    await offer();
    const accepts = [
      [bob, 'accept', await offer()],
      [players[2], 'accept', await offer(players[2])],
    ] as [any, string, object][];
    expect(bob.me.ownerState.offers).toHaveLength(1);
    await ada.logout();
    const ends = await race(...accepts);
    expect(ends.toSorted()).toEqual(['The gem is gone.', 'done']);
    expect(accepts.map(([{ me }]) => me.ownerState.gold)).toEqual(ends.map((end) => (end === 'done' ? 7 : 10)));
    expect((await mesh.connect({ identity: 'p0' })).me.ownerState).toEqual(sold[0]);
  });
});

test('a party has four seats, spends one key, keeps others out, and frees the seat of one who has gone', async () => {
  const { mesh, players, race, stored } = await play('party', 5, 1);
  const [ada, bob, , , eve] = players;
  const members = () => bob.get('party:Owls/100%').state.members;
  const join = (client) => [client, 'join', 'Owls/100%'] as [any, string, string];
  const walkIn = async (...clients) => {
    for (const { me } of clients)
      await mesh.ask(`entity/${me.id}`, 'sys.teleport', { container: 'east', position: [-49, 0, 0] });
    await mesh.run(1);
    for (const client of clients) client.input({ z: 1 });
    await mesh.run(2);
    for (const client of clients) client.input({ z: 0 });
    return clients.map(({ me }) => me.scopeKey);
  };
  await race(...players.slice(0, 4).map(join));
  expect(await race(join(eve))).toEqual(['It is full.']);
  expect((await race([ada, 'unlock'], [bob, 'unlock'])).toSorted()).toEqual(['It is open already.', 'done']);
  expect(ada.me.ownerState.keys + bob.me.ownerState.keys).toBe(1);
  expect(await walkIn(ada, eve)).toEqual(['vault/Owls/100%', '']);
  expect(await race([ada, 'leave'])).toEqual(['Leave the vault first.']);

  ada.close();
  await mesh.until(() => members().length === 3, 120);
  expect(await race(join(eve))).toEqual(['done']);
  expect(await walkIn(eve)).toEqual(['vault/Owls/100%']);
  const back = await mesh.connect({ identity: 'p0' });
  await mesh.until(() => back.me.scopeKey === '');

  for (const client of players.slice(1)) await client.logout();
  await mesh.run(6);
  expect(await stored('party')).toEqual([]);
  const again = await mesh.connect({ identity: 'p2' });
  await race(join(again));
  expect(await walkIn(again)).toEqual(['']);
  await race([again, 'unlock']);
  expect(await walkIn(again)).toEqual(['vault/Owls/100%']);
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

  test('two last blows drop one potion, which one player gets, and which is not drunk for nothing', async () => {
    const { players, race, stored } = await play('fight', 2, seed);
    const both = (name) => race(...players.map((client) => [client, name] as [any, string]));
    const late = new Set();
    for (const { me } of players) me.on('tooLate', () => late.add(me.id));
    expect(await both('drink')).toEqual(['You are not hurt.', 'You are not hurt.']);
    await both('strike');
    await both('strike');
    expect(await stored('loot')).toHaveLength(1);
    const grabs = await both('take');
    // One who is late enough sees that it has gone.
    if (seed === 2) late.add(players[grabs.indexOf('Nothing to take.')].me.id);
    else expect(grabs).toEqual(['done', 'done']);
    expect(late.size).toBe(1);
    const ends = await both('drink');
    expect(ends).toEqual(players.map(({ me }) => (late.has(me.id) ? 'You have no potion.' : 'done')));
    expect(players.map(({ me }) => me.ownerState)).toEqual(
      ends.map((end) => ({ health: end === 'done' ? 10 : 9, potions: 0 })),
    );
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
    const rows = new Map();
    const save = async (key, row) => rows.set(key, row);
    const { mesh, players } = await play('board', 12, seed, ({ createGame }) => createGame(save));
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
    expect([...rows.values()].filter(({ points }) => points === 24)).toEqual([top[0]]);
  });
});
