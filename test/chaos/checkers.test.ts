import { expect, test } from 'vitest';
import { subjects } from '../../transport/bus/subjects.ts';
import { pack } from '../../transport/wire/pack.ts';
import { audit, replicasAgree } from './checkers.ts';
import { startingCoins, startingGold } from './game.mjs';
import { level, median } from './gauges.ts';
import { Lookout } from './lookout.ts';
import { Tap } from './tap.ts';
import { isWaitInVain, TradeLog } from './trades.ts';

/** The trader has paid 7 coins to the player, and had another payment refunded. The player has won 5 gold from a bank. */
function soundWorld(): any {
  const entity = (id, serverState) => ({ id, kind: id.split(':')[0], container: 'a', epoch: 1, serverState });
  const trader = entity('trader:1', {
    coins: startingCoins - 7,
    paid: 2,
    refunded: 1,
    timersSet: 5,
    timersFired: 5,
    timersStray: 0,
    wispsMade: 1,
    wispsFaded: 1,
  });
  const pawn = entity('player:1', { coins: startingCoins + 7, received: 1, steps: [[1, 4]] });
  const beacon = entity('beacon:1', {});
  const player = { identity: 'ann', pawns: new Set([pawn.id]), acknowledged: [1, 2, 3], troubles: [] };
  const accounts = [
    entity('player:1', { gold: startingGold + 5, silver: startingGold }),
    entity('bank:a', { gold: startingGold - 5, silver: startingGold }),
  ];
  const trades = new TradeLog();
  trades.accounts.push('player:1', 'bank:a');
  trades.traded({ 'player:1': 5, 'bank:a': -5 });
  trades.audits.push([2 * startingGold, 2 * startingGold]);
  const census = { entities: [trader, pawn, beacon], accounts, quarantined: [], unsentMail: 0, deadLetters: [] };
  return { trader: trader.serverState, pawn: pawn.serverState, beacon, bank: accounts[1], player, trades, census };
}

function findings(plant) {
  const world = soundWorld();
  plant(world);
  const { counts, violations } = audit(
    ['trader:1', 'player:1', 'beacon:1'],
    [world.player],
    world.trades,
    world.census,
  );
  const found = Object.entries(counts).filter(([, count]) => count !== 0);
  expect(violations.map((line) => line.split(':')[0])).toEqual(found.map(([name]) => name));
  return Object.fromEntries(found);
}

const steps =
  (...runs) =>
  ({ pawn }) =>
    (pawn.steps = runs);

/** A command waits in vain from 30 s to 50 s, and so does a trader's handler. */
const waitsInVain =
  (...outages) =>
  ({ trades, trader }) => {
    trades.outages.push(...outages);
    trades.timeouts.push({ from: 30_000, to: 50_000 });
    trader.waitsInVain = 1;
  };

test.each<[string, (world) => unknown, object]>([
  ['nothing in a sound world', () => {}, {}],
  ['a lost entity', ({ census }) => census.entities.pop(), { lost: 1 }],
  ['a doubled entity', ({ census, beacon }) => census.entities.push({ ...beacon, container: 'b' }), { duplicated: 1 }],
  ['a wisp that stays', ({ census, beacon }) => census.entities.push({ ...beacon, id: 'wisp:1' }), { strays: 1 }],
  ['minted coins', ({ pawn }) => (pawn.coins += 7), { coinsDelta: 7 }],
  ['lost coins', ({ pawn }) => (pawn.coins -= 7), { coinsDelta: -7 }],
  ['a lost payment', ({ pawn }) => pawn.received--, { paymentsUnsettled: 1 }],
  ['a payment both received and refunded', ({ trader }) => trader.refunded++, { paymentsUnsettled: -1 }],
  ['a wisp that faded twice', ({ trader }) => trader.wispsFaded++, { wispsUnsettled: -1 }],
  ['a lost timer', ({ trader }) => trader.timersFired--, { timersBroken: 1 }],
  ['a timer that fired twice', ({ trader }) => trader.timersStray++, { timersBroken: 1 }],
  ['a task’s result that never came', ({ trader }) => (trader.tasksOpen = [4]), { taskResultsLost: 1 }],
  ['a task’s result that came twice', ({ trader }) => (trader.tasksStray = 1), { taskResultsDoubled: 1 }],
  ['a player given a new pawn', ({ player }) => player.pawns.add('player:2'), { pawnsLost: 1 }],
  [
    'a lost pawn',
    ({ census }) => census.entities.splice(1, 1),
    { lost: 1, pawnsLost: 1, commandsMissing: 3, coinsDelta: -startingCoins - 7, paymentsUnsettled: 1 },
  ],
  ['an acknowledged command that was rolled back', steps([1, 2]), { commandsMissing: 1 }],
  ['a skipped command', steps([1, 1], [3, 4]), { commandsMissing: 1 }],
  ['commands applied twice', steps([1, 3], [2, 4]), { commandsDoubled: 2 }],
  ['commands out of order', steps([1, 1], [3, 3], [2, 2]), { commandsReordered: 1 }],
  ['an audit that saw half a trade', ({ trades }) => trades.audits.push([2 * startingGold, 1]), { auditsWrong: 1 }],
  ['half a trade', ({ bank }) => (bank.serverState.gold += 5), { goldUnlikeReplies: 1 }],
  [
    'a trade that was acknowledged and lost',
    ({ trades }) => trades.traded({ 'player:1': 1, 'bank:a': -1 }),
    { goldUnlikeReplies: 2 },
  ],
  ['a trade that was refused and done', ({ trades }) => trades.gains.clear(), { goldUnlikeReplies: 2 }],
  ['half a swap', ({ bank }) => (bank.serverState.silver -= 3), { silverDelta: -3 }],
  ['a lost account', ({ census }) => census.accounts.pop(), { silverDelta: -startingGold }],
  ['a swap that was done twice', ({ trader }) => (trader.swapsDone = 1), { swapsUnsettled: -1 }],
  ['a loan that never ends', ({ bank }) => (bank.lentTo = 'player:1'), { stillLent: 1 }],
  [
    'waits in vain through a short fault',
    waitsInVain({ from: 31_000, to: 35_000 }),
    { timeoutsUnexplained: 1, waitsUnexplained: 1 },
  ],
  ['a wait in vain after a long fault', waitsInVain({ from: 0, to: 25_000 }), { timeoutsUnexplained: 1 }],
  ['nothing in waits that a long fault explains', waitsInVain({ from: 29_000, to: 45_000 }), {}],
  ['a client that was sent away', ({ player }) => player.troubles.push('Replaced'), { clientTroubles: 1 }],
  ['a quarantined container', ({ census }) => census.quarantined.push('a'), { quarantined: 1 }],
  ['an outbox that does not drain', ({ census }) => (census.unsentMail = 2), { unsentMail: 2 }],
  ['a dead letter', ({ census }) => census.deadLetters.push({}), { deadLetters: 1 }],
])('the audit finds %s', (_, plant, expected) => expect(findings(plant)).toEqual(expected));

test('a command that fails early did not wait in vain', () => {
  expect(isWaitInVain('HandlerFailed', { from: 0, to: 20_100 })).toBe(true);
  expect(isWaitInVain('HandlerFailed', { from: 0, to: 5000 })).toBe(false);
  expect(isWaitInVain('BadRequest', { from: 0, to: 20_100 })).toBe(false);
});

test('a replica that lacks journals or entries is found', () => {
  const whole = { last_seq: 90, num_subjects: 20 };
  expect(replicasAgree([whole, whole, whole])).toBe(true);
  expect(replicasAgree([whole, { ...whole, num_subjects: 14 }, whole])).toBe(false);
  expect(replicasAgree([whole, whole, { ...whole, last_seq: 89 }])).toBe(false);
});

test('a series is level after a warm-up, and not with a leak or with no samples', () => {
  expect(level([10, 60, 100, 104, 98, 300, 101, 103])).toEqual({ early: 102, late: 102, isLevel: true });
  expect(level([10, 60, 100, 110, 120, 130, 140, 150]).isLevel).toBe(false);
  expect(level([]).isLevel).toBe(false);
  expect([median([]), median([9, 1, 2]), median([10, 1, 2, 4])]).toEqual([null, 2, 3]);
});

test('the tap tells a failover from a planned move, and follows the lead', () => {
  const receivers = new Map();
  const tap = new Tap({ subscribe: (subject, receive) => (receivers.set(subject, receive), () => {}) });
  const lead = (name, generation, moves, failovers) =>
    receivers.get(subjects.heartbeat)(pack({ name, leading: { generation, moves, failovers } }));

  lead('one', 1, 0, 0);
  lead('one', 1, 1, 0);
  expect(tap).toMatchObject({ coordinator: 'one', elections: 0, moves: 1, failovers: 0 });

  lead('three', 9, 0, 0);
  lead('one', 1, 5, 5);
  lead('three', 9, 0, 1);
  lead('three', 9, 0, 1);
  expect(tap).toMatchObject({ coordinator: 'three', elections: 1, moves: 1, failovers: 1 });
});

test('a lookout takes neither coasting nor a halt for motion', () => {
  let frame;
  const beacon = { location: { containerId: 'a' }, velocity: [3, 0, 0], state: { host: 'one' } };
  const lookout = new Lookout({
    onFrame: (callback) => (frame = callback),
    all: () => [beacon],
    onLeave() {},
    onStatus() {},
  });
  const show = (velocity, host) => {
    Object.assign(beacon, { velocity, state: { host } });
    frame();
    return lookout.motion.get('a');
  };
  show([3, 0, 0], 'one');
  const moving = show([3, 0, 0.1], 'one');
  expect(moving?.host).toBe('one');
  expect(show([3, 0, 0.1], 'one')).toBe(moving);
  expect(show([0, 0, 0], 'one')).toBe(moving);
  expect(show([0, 0, 0], 'two')).toBe(moving);
  expect(show([3, 0, 0.2], 'two')?.host).toBe('two');
});

test('a lookout notes a trader that leaves its view, unless it has had to reconnect', () => {
  let leave, status;
  const onLeave = (_, callback) => ((leave = callback), () => (leave = () => {}));
  const lookout = new Lookout({ onFrame() {}, onLeave, onStatus: (callback) => (status = callback) });
  leave({ id: 'trader:1' });
  status('reconnecting');
  leave({ id: 'trader:2' });
  expect(lookout.vanished).toEqual(['trader:1']);
});
