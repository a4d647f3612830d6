import { expect, test } from 'vitest';
import { Books, type Census } from './books.ts';

const purchase = { stall: 'piece:1', item: 'wood', count: 1, price: 5 };
const swing = (left: number) => ({ item: 'wood', amount: 2, left });

/** Ada fells a tree and builds a stall, Bob buys one of her two logs, and the wolves take it. */
function story() {
  const books = new Books();
  for (const id of ['ada', 'bob']) books.open(id);
  for (const left of [2, 1, 0]) books.record('ada', 'gather', 'resource:1', swing(left));
  books.record('ada', 'build', { type: 'stall' }, 'piece:1');
  books.record('bob', 'buy', purchase, undefined);
  const empty = { wood: 0, stone: 0, ore: 0, lost: {}, claim: null };
  const census: Census = {
    players: [
      {
        id: 'ada',
        ownerState: { ...empty, coins: 25, claim: { banner: 'banner:1', center: [40, 0, 8] } },
        serverState: { built: { stall: 'piece:1' } },
      },
      { id: 'bob', ownerState: { ...empty, coins: 15, lost: { wood: 1 } }, serverState: { built: {} } },
    ],
    pieces: [{ id: 'piece:1', state: { type: 'stall', owner: { id: 'ada' }, offer: { item: 'wood', count: 1 } } }],
    banners: ['banner:1'],
    carts: ['cart:1', 'cart:2'],
  };
  const [ada, bob] = census.players.map(({ ownerState }) => ownerState);
  return { books, census, ada, bob };
}

test('honest books balance', () => {
  const { books, census } = story();
  const { totals, violations } = books.audit(census);
  expect(violations).toEqual([]);
  expect(Object.values(totals).map(({ wood }) => wood)).toEqual([6, 0, 1, 4, 1]);
});

test.each<[string, (world: ReturnType<typeof story>) => unknown, RegExp]>([
  ['a log from nowhere', ({ bob }) => bob.wood++, /bob should have 1 wood/],
  ['a seller who was not paid', ({ ada }) => (ada.coins = 20), /ada should have 25 coins/],
  // In these two the totals are right.
  ['a lost purchase', ({ books }) => books.record('bob', 'buy', purchase, undefined), /bob should have 2 wood/],
  ['a payment made twice', ({ ada, bob }) => ([ada.coins, bob.coins] = [30, 10]), /ada should have 25 coins/],
  ['a lost stall', ({ census }) => census.pieces.pop(), /list the pieces/],
  ['a lost player', ({ census }) => census.players.pop(), /bob should have 15 coins/],
  ['a doubled cart', ({ census }) => census.carts.push('cart:2'), /3 carts/],
  ['a shared plot', ({ ada, bob }) => (bob.claim = ada.claim), /one plot/],
  [
    'a last log that two players got',
    ({ books, bob }) => [books.record('bob', 'gather', 'resource:1', swing(0)), (bob.wood += 2)],
    /resource:1 gave/,
  ],
])('the audit finds %s', (_, spoil, violation) => {
  const world = story();
  spoil(world);
  expect(world.books.audit(world.census).violations.join('\n')).toMatch(violation);
});
