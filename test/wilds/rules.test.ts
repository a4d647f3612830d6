import { address, distance, type Id, type Vec3 } from 'seamline';
import { describe, expect, test } from 'vitest';
import settler from '../../examples/wilds/settler.ts';
import { daySeconds, isNight, timeOfDay } from '../../examples/wilds/terrain.ts';
import { seededRandom } from '../../runtime/base/random.ts';
import {
  at,
  command,
  describeOf,
  despawn,
  join,
  joinAndClaim,
  logOutAll,
  mesh,
  packOf,
  type Player,
  players,
  playTheWilds,
  put,
  refusal,
  spawn,
  straddle,
  supply,
  wait,
  walk,
} from './virtual-wilds.ts';

playTheWilds();

describe('arriving', () => {
  test('newcomers stand apart, by day, with names, and with everything to try nearby', async () => {
    const crowd = await Promise.all(
      Array.from({ length: 12 }, (_, index) => mesh.connect({ identity: `new${index}` })),
    );
    // This one's name gives it the bed of the first.
    crowd.push(await mesh.connect({ identity: 'newl' }));
    players.push(...crowd);
    await wait(0.5);
    const [first] = crowd;
    const gaps = crowd.flatMap((a, index) =>
      crowd.slice(0, index).map((b) => distance(a.me.latestPosition, b.me.latestPosition)),
    );
    expect(Math.min(...gaps)).toBeGreaterThan(1);
    expect(first.me.state.name).toMatch(/^\w+ \w+$/);
    const { dawnAt } = first.get('sky:sun')!.state;
    expect(timeOfDay(first.now, dawnAt)).toBeCloseTo(0.1, 1);
    expect([0, 0.7, 1].map((days) => isNight(first.now + days * daySeconds, dawnAt))).toEqual([false, true, false]);
    const isNear = ({ latestPosition }: { latestPosition: Vec3 }) => distance(latestPosition, [0, 0, 0]) < 15;
    const types = first
      .all('resource')
      .filter(isNear)
      .map(({ state }) => state.type);
    expect(new Set(types)).toEqual(new Set(['tree', 'rock', 'vein']));
    expect(first.all('cart').filter(isNear)).toHaveLength(2);
    expect(first.portals.map(({ id }) => id)).toEqual(['cave']);
  });

  test('a name must show', async () => {
    const ada = await join('named');
    for (const name of ['', '   ', '\u200b', '\u3164', 'x'.repeat(17)])
      expect(await refusal(ada, 'rename', name)).toBe('BadValue');
    await command(ada, 'rename', ' Åda 🦉 ');
    expect(ada.me.state.name).toBe('Åda 🦉');
  });
});

describe('gathering', () => {
  test('of two players on two hosts, one gets the last log, and the tree grows back', async () => {
    const [ada, bob] = [await join('west', 30, 0), await join('east', 34, 0)];
    await straddle();
    const tree = await spawn('resource', at(32.5, 0, 2), { state: { type: 'tree', left: 2 } });
    expect(await command(ada, 'gather', tree)).toEqual({ item: 'wood', amount: 2, left: 1 });
    const results = await mesh.settle(Promise.allSettled([ada.command('gather', tree), bob.command('gather', tree)]));
    expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    await mesh.until(() => ada.get(tree)?.solid === false);
    expect(packOf(ada).wood + packOf(bob).wood).toBe(4);
    expect(await refusal(bob, 'gather', tree)).toBe('There is nothing left.');

    await logOutAll();
    await wait(90);
    const later = await join('west');
    await mesh.until(() => later.get(tree)?.solid);
    expect((await describeOf(tree)).state.left).toBe(3);
    await despawn(tree);
  });

  test('reach and pace are checked', async () => {
    const ada = await join('greedy', 0, 0);
    const [far, near] = await Promise.all(
      [5, 2].map((x) => spawn('resource', [x, 1, 0], { state: { type: 'rock', left: 99 } })),
    );
    expect(await refusal(ada, 'gather', far)).toBe('That is out of reach.');
    expect(await refusal(ada, 'gather', 'resource:none')).toBe('That is out of reach.');
    await mesh.settle(Promise.allSettled(Array.from({ length: 10 }, () => ada.command('gather', near))));
    expect(packOf(ada).stone).toBe(6);
    await Promise.all([far, near].map(despawn));
  });
});

describe('building', () => {
  test('a plot has one owner, and only the owner builds there', async () => {
    const [ada, bob] = [await join('first', -26, 22), await join('second', 5, 5)];
    expect(await refusal(bob, 'claim')).toMatch(/everybody/);
    await put(bob, -22, 26);
    const results = await mesh.settle(Promise.allSettled([ada.command('claim'), bob.command('claim')]));
    expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    const [owner, other] = results[0].status === 'fulfilled' ? [ada, bob] : [bob, ada];
    expect(await refusal(owner, 'claim')).toBe('You have a claim already.');
    expect(await refusal(other, 'build', { type: 'wall', at: at(-24, 24) })).toMatch(/your own claim/);
    expect(await refusal(owner, 'build', { type: 'wall', at: at(-15, 24) })).toMatch(/your own claim/);
    expect(await refusal(owner, 'build', { type: 'wall', at: at(-31.5, 31.5) })).toBe('That is out of reach.');

    await command(owner, 'abandon');
    await command(other, 'claim');
    expect(ada.all('banner').map(({ state }) => state.owner.id)).toEqual([other.me.id]);
  });

  test('a door blocks until its owner opens it, and all that was paid comes back', async () => {
    const ada = await joinAndClaim('builder', -26, -26);
    const door = { type: 'door', at: at(-26, -24.5) };
    await supply(ada, 'tree', 2);
    expect(await refusal(ada, 'build', door)).toBe('You need 1 more ore.');
    await supply(ada, 'vein', 1);
    await supply(ada, 'rock', 1);
    const tree = await spawn('resource', at(-26, -24, 2), { state: { type: 'tree', left: 3 } });
    expect(await refusal(ada, 'build', door)).toBe('A tree is in the way.');
    await despawn(tree);
    const id = await command(ada, 'build', door);
    expect(await refusal(ada, 'build', { type: 'wall', at: at(-26, -23.5) })).toBe('You have built there already.');
    const floor = await command(ada, 'build', { type: 'floor', at: at(-26, -26) });
    await command(ada, 'build', { type: 'wall', at: at(-27.5, -26) });
    expect(packOf(ada)).toEqual({ wood: 0, stone: 0, ore: 0, coins: 20 });

    const bob = await join('visitor', -26, -22);
    bob.input({ z: -1 });
    await wait(1);
    expect(bob.me.latestPosition[2]).toBeGreaterThan(-24);
    for (const name of ['toggle', 'demolish']) expect(await refusal(bob, name, id)).toBe('That is not yours.');
    expect(await refusal(ada, 'toggle', floor)).toBe('That is no door.');
    await command(ada, 'toggle', id);
    await mesh.until(() => bob.me.latestPosition[2] < -25);

    await mesh.settle(Promise.allSettled([ada.command('demolish', id), ada.command('demolish', id)]));
    expect(packOf(ada)).toEqual({ wood: 2, stone: 0, ore: 1, coins: 20 });
    await command(ada, 'abandon');
    expect(packOf(ada)).toEqual({ wood: 4, stone: 2, ore: 1, coins: 20 });
    expect(ada.all('piece')).toEqual([]);
  });
});

describe('trade', () => {
  test('a stall sells across a border while its owner is away, and that outlasts every host', async () => {
    const ada = await joinAndClaim('seller', 34, 6);
    await supply(ada, 'tree', 4);
    const stall = await command(ada, 'build', { type: 'stall', at: at(34, 2) });
    await put(ada, 34, 4);
    const offer = { stall, item: 'wood', count: 4, price: 6 };
    expect(await refusal(ada, 'stock', { ...offer, count: 5 })).toBe('You need 1 more wood.');
    await command(ada, 'stock', offer);
    await command(ada, 'stock', offer);
    expect(await refusal(ada, 'buy', offer)).toBe('That is your own stall.');
    await command(ada, 'rename', 'Ada');
    await logOutAll();

    const bob = await join('buyer', 31, 2);
    await straddle();
    expect(bob.get(stall as Id<'piece'>)!.state.owner.name).toBe('Ada');
    expect(await refusal(bob, 'stock', { ...offer, count: 0 })).toBe('That is not yours.');
    expect(await refusal(bob, 'buy', offer)).toBe('You need 4 more coins.');
    expect(await refusal(bob, 'buy', { ...offer, count: 5 })).toBe('It is sold out.');
    expect(await refusal(bob, 'buy', { ...offer, price: 1 })).toBe('The offer has changed.');
    for (const count of [0, -1, 0.5]) expect(await refusal(bob, 'buy', { ...offer, count })).toBe('BadValue');
    await mesh.settle(bob.command('buy', { ...offer, count: 3 } as never));

    for (const host of mesh.hosts) mesh.killHost(host);
    await Promise.all([mesh.addHost(), mesh.addHost()]);
    await command(bob, 'rank');
    expect(packOf(bob)).toEqual({ wood: 3, stone: 0, ore: 0, coins: 2 });
    expect((await describeOf(stall)).state.offer.count).toBe(1);
    // A row may be a moment old, so a page asks again while it shows the board.
    const richest = () => bob.get('board:richest')!.state.richest[0];
    await mesh.until(() => command(bob, 'rank').then(() => richest()?.coins === 38), 0.5);
    expect(richest()).toEqual({ id: ada.me.id, name: 'Ada', coins: 38, online: false });
    expect(packOf(await join('seller'))).toEqual({ wood: 0, stone: 0, ore: 0, coins: 38 });
  });

  // Follows on from the test above, whose seller it erases.
  test('an erased player leaves no stall, banner or claim', async () => {
    const bob = await join('buyer', 36, 5);
    const left = () => [...bob.all('piece'), ...bob.all('banner')].filter(({ state }) => state.owner.name === 'Ada');
    expect(left()).toHaveLength(2);
    await mesh.ask('session/seller', 'sys.erase');
    await mesh.until(() => left().length === 0);
    await command(bob, 'claim');
  });
});

describe('wolves', () => {
  const wolfAt = (x: number, z: number) => spawn('wolf', at(x, z, 0.6), { serverState: { home: at(x, z, 0.6) } });

  test('a wolf goes round a wall, and its prey wakes in the camp with half its goods', async () => {
    const ada = await joinAndClaim('prey', 26, -26);
    await supply(ada, 'tree', 3);
    await command(ada, 'build', { type: 'wall', at: at(27.5, -26) });
    await put(ada, 27.3, -26);
    const wolf = await wolfAt(28.7, -26);
    await wait(1.2);
    expect(ada.me.state.health).toBe(10);
    await mesh.until(() => ada.me.state.health < 10);
    await mesh.until(() => distance(ada.me.latestPosition, [0, 0, 0]) < 8, 15);
    expect(ada.me.state.health).toBe(10);
    expect([packOf(ada).wood, ada.me.ownerState.lost.wood]).toEqual([2, 2]);

    await put(ada, 13, -13);
    await mesh.ask(`entity/${wolf as Id<'wolf'>}`, 'sys.teleport', { position: at(14, -14, 0.6) });
    await wait(2);
    expect(ada.me.state.health).toBe(10);
    await despawn(wolf);
  });

  test('a wolf pays its bounty once, and comes back', async () => {
    const ada = await join('hunter', 31, 12);
    const wolf = await wolfAt(33, 12);
    const bounties: number[] = [];
    for (let blow = 0; blow < 3; blow++) bounties.push((await command(ada, 'strike', wolf)).bounty);
    expect(bounties).toEqual([0, 0, 5]);
    expect(await refusal(ada, 'strike', wolf)).toBe('It is dead.');
    expect(packOf(ada).coins).toBe(25);
    await logOutAll();
    await wait(120);
    const later = await join('hunter');
    await mesh.until(() => later.get(wolf as Id<'wolf'>)?.state.health === 3);
    await despawn(wolf);
  });
});

describe('guilds', () => {
  test('members chat, the roster follows logins, and only the last lines are kept', async () => {
    const [ada, bob, eve] = [await join('owl1'), await join('owl2'), await join('outsider')];
    expect(await refusal(ada, 'say', 'Hello')).toBe('Join a guild first.');
    await command(ada, 'joinGuild', 'Owls');
    await command(bob, 'joinGuild', 'OWLS');
    await command(ada, 'rename', 'Ada');
    await command(ada, 'say', '<b>Hoot</b>');
    const owls = () => bob.get('guild:owls')!.state;
    expect(owls()).toEqual({
      online: { [ada.me.id]: 'Ada', [bob.me.id]: bob.me.state.name },
      chat: [{ number: 1, name: 'Ada', text: '<b>Hoot</b>' }],
    });
    expect(eve.get('guild:owls')).toBeUndefined();
    for (let line = 0; line < 40; line++) await mesh.ask('entity/guild:owls', 'say', { name: 'Ada', text: 'Hoot' });
    await ada.logout();
    await mesh.until(() => Object.keys(owls().online).length === 1);
    expect([owls().chat.length, owls().chat[0].number]).toEqual([30, 12]);
    await join('owl1');
    await mesh.until(() => Object.keys(owls().online).length === 2);
  });

  // Follows on from the test above, which leaves the Owls with fresh chat.
  test('a guild goes with its last member, unless its chat is still fresh', async () => {
    const ada = await join('loner');
    await command(ada, 'joinGuild', 'Hermits');
    expect((await describeOf('guild:hermits')).host).not.toBeNull();
    await command(ada, 'leaveGuild');
    expect((await describeOf('guild:hermits')).host).toBeNull();
    expect((await describeOf('guild:owls')).state.chat).toHaveLength(30);
  });
});

describe('caves', () => {
  /** A party's name becomes part of ids, addresses and a scope's key. */
  const blue = 'a/b #%2F *.> 🦉';

  async function enter(player: Player) {
    await put(player, 0, 14);
    await walk(player, 1, () => player.me.scopeKey !== '' && player.me.latestPosition[2] > 1);
  }
  const isDiscarded = async (key: string) =>
    ((await mesh.ask(address('scope', key) as never, 'sys.describe' as never)) as any).discarded;
  const chestsOf = (player: Player) => player.all('resource').filter(({ state }) => state.type === 'chest');

  test('a party shares a cave and its loot, and a player with no party has one alone', async () => {
    const [ada, bob, eve] = [await join('red1'), await join('red2'), await join('solo')];
    for (const player of [ada, bob]) await command(player, 'joinParty', 'Red');
    for (const player of [ada, bob, eve]) await enter(player);
    const own = `cave/party:${eve.me.id}`;
    expect([ada, bob, eve].map(({ me }) => me.scopeKey)).toEqual(['cave/party:red', 'cave/party:red', own]);
    expect(await refusal(ada, 'leaveParty')).toBe('Leave the cave first.');
    expect(await refusal(ada, 'joinParty', blue)).toBe('Leave the cave first.');

    await put(ada, 7, 23);
    const chest = chestsOf(ada).find(({ latestPosition }) => latestPosition[0] > 5)!;
    expect(await command(ada, 'gather', chest.id)).toEqual({ item: 'coins', amount: 25, left: 0 });
    expect([bob, eve].map((player) => chestsOf(player).filter(({ state }) => state.left > 0).length)).toEqual([2, 3]);

    await walk(eve, -1, () => eve.me.scopeKey === '' && eve.me.latestPosition[2] < 1);
    await mesh.until(() => isDiscarded(own));
    await ada.logout();
    expect(await isDiscarded('cave/party:red')).toBe(false);
    await bob.logout();
    await mesh.until(() => isDiscarded('cave/party:red'));

    const again = await join('red1');
    await mesh.until(() => again.me.scopeKey === '');
    await command(again, 'joinParty', 'Red');
    await enter(again);
    await mesh.until(() => chestsOf(again).filter(({ state }) => state.left > 0).length === 3);
  });

  test('a player who leaves gives up a seat, and wakes outside the party’s cave', async () => {
    const party: Player[] = [];
    for (let seat = 0; seat < 5; seat++) party.push(await join(`blue${seat}`));
    for (const player of party.slice(0, 4)) await command(player, 'joinParty', blue);
    await command(party[4], 'joinParty', 'Green');
    expect(await refusal(party[4], 'joinParty', blue)).toBe('That party is full.');
    expect(party[4].me.ownerState.party).toBe('party:green');
    await enter(party[0]);
    await party[0].logout();
    await command(party[4], 'joinParty', blue);
    const again = await join('blue0');
    await mesh.until(() => again.me.scopeKey === '');
    expect(again.me.ownerState.party).toBeNull();
  });
});

test('a cart takes a driver and a passenger over a border, and comes home when they have gone', async () => {
  const [ada, bob] = [await join('driver', 0, 0), await join('passenger', -4, -13)];
  const cart = ada.all('cart').find(({ latestPosition }) => latestPosition[2] < 0)!;
  expect(await refusal(ada, 'board', cart.id)).toBe('That is out of reach.');
  await put(ada, -4, -9);
  for (const player of [ada, bob]) await command(player, 'board', cart.id);
  for (const { id, latestPosition } of ada.all('resource'))
    if (Math.abs(latestPosition[0]) < 20 && latestPosition[2] < -20 && latestPosition[2] > -45) await despawn(id);
  await walk(ada, -1, () => bob.me.latestPosition[2] < -36);
  await command(bob, 'alight');
  expect([ada.me.carrier, bob.me.carrier].map(Boolean)).toEqual([true, false]);
  await logOutAll();
  await wait(52);
  expect(distance((await describeOf(cart.id)).position, [-4, 0.5, -11])).toBeLessThan(0.2);
});

test('a settler gathers, claims, builds and stocks a stall, with the camp split between two hosts', async () => {
  const bot = await join('settler');
  const [piece] = await mesh.ask('mesh', 'sys.split', { container: 'wild-0-0' });
  const { host } = await mesh.ask('container/wild-0-0', 'sys.describe');
  await mesh.ask('mesh', 'sys.move', { container: piece, host: mesh.hosts.find((other) => other !== host)! });
  let act: () => unknown;
  settler(bot, { index: 0, random: seededRandom('settler'), every: (_, run) => (act = run) });
  const hasStock = () => bot.all('piece').some(({ state }) => state.owner.id === bot.me.id && state.offer);
  for (let turn = 0; turn < 150 && !hasStock(); turn++)
    await mesh.settle(Promise.resolve(act!())).then(() => wait(0.4));
  expect(hasStock()).toBe(true);
});
