import { expect, test } from 'vitest';
import { openDungeon } from './bots.ts';

test('bots play the dungeon through on two hosts', async () => {
  const { mesh, records, bot } = await openDungeon();
  const ada = await bot('Ada', 'host-1');
  const bob = await bot('Bob', 'host-2');
  const eve = await bot('Eve');
  const news: string[] = [];
  eve.client.on('news', (line) => news.push(line));

  // They form a party.
  await ada.send('join', 'Owls/100%');
  await bob.send('join', 'Owls/100%');
  await mesh.until(() => ada.members.length === 2 && bob.members.length === 2);
  expect(eve.members).toEqual([]);

  // Ada fights from the hall, on another host than the goblin, and it fights back.
  await expect(ada.send('strike')).rejects.toMatchObject({ code: 'Refused', message: 'Nothing to strike.' });
  await ada.walkTo(-1, 0);
  const [goblin] = ada.client.all('goblin');
  expect((await ada.describe()).host).toBe('host-1');
  expect((await mesh.ask(`entity/${goblin.id}`, 'sys.describe')).host).toBe('host-2');
  for (let blow = 0; blow < 5; blow++) {
    expect(await ada.send('strike')).toBe(goblin.id);
    await mesh.step(9);
  }
  expect(goblin.state.health).toBe(0);
  expect(ada.client.me.state.health).toBeLessThan(10);
  expect(ada.own.gold).toBe(10);

  // Both snatch at the key on one tick, from either side of the seam.
  await bob.walkTo(3, 0);
  await mesh.settle(Promise.all([ada.client.command('take'), bob.client.command('take')]));
  await mesh.step(10);
  expect(ada.own.bag.key + bob.own.bag.key).toBe(1);
  const [winner, loser] = ada.own.bag.key ? [ada, bob] : [bob, ada];
  expect(loser.own.log).toContain('Someone was quicker.');
  expect(eve.client.all('loot')).toEqual([]);

  // The winner swaps it for a torch, from host to host.
  expect((await ada.describe()).host).not.toBe((await bob.describe()).host);
  const trade: any = await winner.send('offer', { to: loser.id, give: 'key', want: 'torch' });
  await mesh.until(() => loser.own.offers.length);
  await loser.send('accept', trade);
  await mesh.step(10);
  expect(winner.own.bag).toEqual({ potion: 2, torch: 2, key: 0, crown: 0 });
  expect(loser.own.bag).toEqual({ potion: 2, torch: 0, key: 1, crown: 0 });

  // The vault opens for the party, and for nobody else.
  for (const each of [ada, bob, eve]) await each.walkTo(12, 4);
  await loser.send('unlock');
  await mesh.until(() => ada.client.windows.length > 0 && bob.client.windows.length > 0);
  for (const each of [ada, bob, eve]) each.client.input({ x: 0, z: 1 });
  await mesh.until(() => ada.client.me.state.inVault && bob.client.me.state.inVault);
  for (const each of [ada, bob]) await each.walkTo(0, 4);
  expect(bob.client.me.scopeKey).toBe('vault/Owls/100%');
  expect(eve.client.me.scopeKey).toBe('');
  expect(eve.own.log).toContain('The door does not open for you.');
  expect(eve.client.all('loot')).toEqual([]);
  expect(eve.client.all('player').map(({ id }) => id)).toEqual([eve.id]);

  // The crown puts Bob at the top, for those who are playing and for one who comes later.
  await bob.send('take');
  await mesh.until(() => news.length === 2);
  expect(news).toEqual(['Record 1: Ada, with 10 gold.', 'Record 2: Bob, with 100 gold.']);
  for (const each of [bob, eve]) expect(each.top).toEqual(['Bob: 100', 'Ada: 10']);
  expect([...records.values()].map(({ gold }) => gold)).toEqual([10, 100]);
  const late = await bot('Late');
  await mesh.until(() => late.top);
  expect(late.top).toEqual(eve.top);

  bob.client.input({ x: 0, z: -1 });
  await mesh.until(() => !bob.client.me.state.inVault);
  expect(bob.own.bag.crown).toBe(1);
  expect(mesh.problems).toEqual([]);
});

test('a full party turns a fifth player away, until someone leaves', async () => {
  const { mesh, bot } = await openDungeon();
  const bots: any[] = [];
  for (const name of ['A', 'B', 'C', 'D', 'E']) {
    bots.push(await bot(name));
    await bots.at(-1).send('join', 'Owls');
    await mesh.step(5);
  }
  await mesh.step(5);
  expect([bots[4].members, bots[4].own.log]).toEqual([[], ['The party Owls is full.']]);

  await bots[0].send('leave');
  await mesh.step(5);
  await bots[4].send('join', 'Owls');
  await mesh.step(5);
  expect([bots[0].members, bots[1].members]).toEqual([[], ['B', 'C', 'D', 'E']]);
  expect(mesh.problems).toEqual([]);
});

test('a party that is founded again needs a new key, and finds a new crown', async () => {
  const { mesh, bot } = await openDungeon();
  const ada = await bot('Ada');
  for (const crowns of [1, 2]) {
    await ada.send('join', 'Owls');
    await ada.walkTo(12, 4);
    await expect(ada.send('unlock')).rejects.toThrow('You have no key.');
    expect(ada.client.windows).toEqual([]);
    await mesh.ask(`entity/${ada.id}`, 'receive', { item: 'key' });
    await ada.send('unlock');
    await mesh.until(() => ada.client.windows.length > 0);
    ada.client.input({ x: 0, z: 1 });
    await mesh.until(() => ada.client.me.state.inVault);
    await ada.walkTo(0, 4);
    await ada.send('take');
    await mesh.until(() => ada.own.bag.crown === crowns);
    ada.client.input({ x: 0, z: -1 });
    await mesh.until(() => !ada.client.me.state.inVault);
    await ada.send('leave');
  }
  expect(mesh.problems).toEqual([]);
});
