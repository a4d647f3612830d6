import { expect, test } from 'vitest';
import { offerSeconds } from '../../examples/dungeon/world.ts';
import { openDungeon } from './bots.ts';

const unswapped = { potion: 2, torch: 1, key: 0, crown: 0 };
const swapped = [
  { potion: 3, torch: 0, key: 0, crown: 0 },
  { potion: 1, torch: 2, key: 0, crown: 0 },
];

async function traders(seed = 1) {
  const { mesh, bot } = await openDungeon(seed);
  const ada = await bot('Ada', 'host-1');
  const bob = await bot('Bob', 'host-2');
  await mesh.ask(`entity/${bob.id}`, 'sys.teleport', { container: 'crypt', position: [0, 0, 0] });
  await mesh.until(async () => (await bob.describe()).host === 'host-2');
  const offer = () => ada.client.command('offer', { to: bob.id, give: 'torch', want: 'potion' });
  const bags = async () => [(await ada.describe()).ownerState.bag, (await bob.describe()).ownerState.bag];
  return { mesh, ada, bob, bot, offer, bags };
}

// The whole swap takes under seven ticks, so a host dies at each of its steps.
const deaths = ['host-1', 'host-2'].flatMap((host) => [0, 1, 2, 3, 4, 5, 6, 7].map((ticks) => ({ host, ticks })));

test.each(deaths)('a swap completes, once, when $host is killed $ticks ticks into it', async ({ host, ticks }) => {
  const { mesh, ada, bob, offer, bags } = await traders(ticks + 1);
  // A crash can roll an offer back and deliver it again between two frames. An acceptance in between is refused, and
  // the buyer, who still sees the offer, tries again.
  const accept = (id) => bob.client.command('accept', id).catch(() => bob.own.offers.length > 0 && accept(id));
  bob.client.me.watchOwner('offers', (offers) => offers.forEach(({ id }) => void accept(id)));
  const offered = offer();
  await mesh.step(ticks);
  if (ticks === 0) expect(bob.own.bag).toEqual(unswapped);
  if (ticks === 7) expect([ada.own.bag, bob.own.bag]).toEqual(swapped);
  mesh.killHost(host);

  await mesh.settle(offered);
  await mesh.step((offerSeconds + 10) * 30);
  expect(await bags()).toEqual(swapped);
  expect([ada.own.bag, bob.own.bag]).toEqual(swapped);
});

test('an offer that nobody accepts lapses, and costs nothing', async () => {
  const { mesh, bob, offer, bags } = await traders();
  await mesh.settle(offer());
  await mesh.until(() => bob.own.offers.length);
  await mesh.step((offerSeconds + 1) * 30);
  expect(bob.own.offers).toEqual([]);
  expect(await bags()).toEqual([unswapped, unswapped]);
});

test('a seller who has logged out is paid', async () => {
  const { mesh, ada, bob, offer } = await traders();
  const id = await mesh.settle(offer());
  await ada.client.logout();
  await mesh.until(() => bob.own.offers.length);
  await bob.send('accept', id);
  const back = await mesh.connect({ identity: 'Ada' });
  expect([back.me.ownerState.bag, bob.own.bag]).toEqual(swapped);
});

test('of two who accept offers of one torch, one gets it, and the other is told why not', async () => {
  const { mesh, ada, bob, bot, offer } = await traders();
  const eve = await bot('Eve', 'host-2');
  await mesh.settle(offer());
  await ada.send('offer', { to: eve.id, give: 'torch', want: 'potion' });
  await mesh.until(() => bob.own.offers.length && eve.own.offers.length);
  const accepting = [bob, eve].map(({ client, own }) => client.command('accept', own.offers[0].id));
  const ends = await mesh.settle(Promise.allSettled(accepting));
  await mesh.step(5);
  expect(ends.flatMap((end) => (end.status === 'rejected' ? end.reason.message : []))).toEqual([
    'Ada no longer has a torch.',
  ]);
  expect(ada.own.bag).toEqual(swapped[0]);
  expect([bob.own.bag, eve.own.bag]).toEqual(
    ends.map(({ status }) => (status === 'rejected' ? unswapped : swapped[1])),
  );
});

test('an acceptance that races the expiry gives both their due or both their own', async () => {
  const ends = new Set();
  for (let late = -6; late <= 1; late++) {
    const { mesh, bob, offer, bags } = await traders();
    const trade = await mesh.settle(offer());
    await mesh.step(offerSeconds * 30 + late);
    const end = await bob.send('accept', trade).then(
      () => 'paid',
      () => 'refused',
    );
    await mesh.step(10);
    const after = await bags();
    expect([swapped, [unswapped, unswapped]]).toContainEqual(after);
    ends.add(`${end}, ${after[0].torch === 0 ? 'swapped' : 'kept'}`);
  }
  expect([...ends]).toEqual(['paid, swapped', 'refused, kept']);
});

test('an offer of what one lacks, or to nobody, costs nothing', async () => {
  const { mesh, ada, bob, bags } = await traders();
  await expect(ada.send('offer', { to: bob.id, give: 'crown', want: 'torch' })).rejects.toThrow('You have no crown.');
  const nobody = bob.id.replace(/:.{10}/, ':0000000000');
  await ada.send('offer', { to: nobody, give: 'torch', want: 'potion' });
  await mesh.step((offerSeconds + 1) * 30);
  expect(await bags()).toEqual([unswapped, unswapped]);
  expect(ada.own.log[0]).toContain('no such player');
  expect(mesh.problems).toEqual([]);
});
