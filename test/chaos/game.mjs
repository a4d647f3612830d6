// The game that the chaos run plays. Everything in it keeps books, so that a census can tell what was lost or doubled.
// It is JavaScript so that the hosts' memory is measured without a TypeScript loader in it.

import { setTimeout as delay } from 'node:timers/promises';
import { defineEntity, defineWorld, grid, SeamlineError } from 'seamline';
import { z } from 'zod';

export const startingCoins = 1_000_000;
export const startingGold = 1000;
export const banks = ['bank:north', 'bank:south'];
export const runnerParties = ['red', 'blue'];
export const cells = grid({
  id: 'field',
  cells: [3, 2],
  size: [30, 20, 30],
  portals: { 'field-0-0': [{ id: 'door', position: [0, 0, 0], far: { template: 'vault' } }] },
});
export const doorAt = cells[0].center;

const count = z.int().default(0);
const payee = z.templateLiteral([z.enum(['trader', 'player', 'wisp']), ':', z.string()]);
const traderId = z.templateLiteral(['trader:', z.string()]);
const purse = { coins: z.int().default(startingCoins), paid: count, received: count, refunded: count };
const accountId = z.templateLiteral([z.enum(['trader', 'player', 'bank']), ':', z.string()]);
/** Only loans move these: gold at a player's command, and silver at a trader's timer. */
const account = { gold: z.int().default(startingGold), silver: z.int().default(startingGold), waitsInVain: count };
/** A chain of timers, each of which sets the next. */
const chain = { timersSet: count, timersFired: count, timersStray: count, resting: z.boolean().default(false) };
/** The numbers of the tasks whose results are awaited, and counts of the results that were and were not. */
const errands = { tasksOpen: z.array(z.int()).default([]), tasksDone: count, tasksStray: count };

const spec = {
  pawn: 'player',
  containers: cells,
  templates: { vault: { containers: [{ id: 'room', center: [0, 0, 20], size: [40, 20, 40] }] } },
  tasks: { appraise: { payload: z.int(), reply: z.int() } },
  entities: {
    player: defineEntity({
      // Traders pay only those who have played, so that a guest who is erased takes no coins along.
      state: z.object({ hasPlayed: z.boolean().default(false) }),
      // `steps` has the numbers of the commands applied, in the order applied, as runs: [first, last].
      serverState: z.object({
        ...purse,
        ...account,
        steps: z.array(z.tuple([z.int(), z.int()])).default([]),
        crossings: count,
        secret: z.string().default(''),
      }),
      input: z.object({ x: z.number().min(-10).max(10), z: z.number().min(-10).max(10) }),
      move(body, input) {
        body.velocity = [input.x, 0, input.z];
      },
      commands: {
        step: z.object({ number: z.int(), to: payee.optional() }),
        visit: {},
        hide: z.string(),
        trade: { payload: z.array(accountId), reply: z.record(z.string(), z.int()) },
        audit: { payload: z.array(accountId), reply: z.array(z.int()) },
      },
      messages: { coins: z.int() },
    }),
    /** Circles a point where four containers meet, and pays someone at each timer. */
    trader: defineEntity({
      serverState: z.object({
        ...purse,
        ...account,
        ...chain,
        around: z.number(),
        wispsMade: count,
        wispsFaded: count,
        swapsSet: count,
        swapsDone: count,
        ...errands,
      }),
      messages: {
        coins: z.int(),
        beat: z.object({ number: z.int(), wisp: payee.optional() }),
        appraised: z.int(),
        swap: z.array(accountId),
        faded: {},
        rest: {},
      },
    }),
    /** Lists the pawns whose `erase` hooks have run. */
    registry: defineEntity({ keyed: true, serverState: z.object({ erased: z.array(z.string()).default([]) }) }),
    bank: defineEntity({ keyed: true, serverState: z.object(account) }),
    /** Lives for about as long as a payment takes to be sent to it, so that some come back. */
    wisp: defineEntity({ serverState: z.object({ maker: traderId }), messages: { coins: z.int(), fade: {} } }),
    /** Runs in and out of its party's vault, opening and closing the door. */
    runner: defineEntity({
      serverState: z.object({ ...chain, heading: z.int().default(1), crossings: count }),
      messages: { beat: z.object({ number: z.int() }), rest: {} },
    }),
    /** One to a container, always moving, which shows clients who runs that container. */
    beacon: defineEntity({ state: z.object({ host: z.string().default('') }) }),
  },
};

export const world = defineWorld(spec);

const pick = (self, list) => list[Math.floor(self.random() * list.length)];

/** Amounts differ, so that a lost payment and a doubled one do not cancel out. */
function pay(self, to) {
  const amount = 1 + Math.floor(self.random() * 1000);
  self.serverState.coins -= amount;
  self.serverState.paid++;
  self.send(to, 'coins', amount);
}

function coins(self, amount) {
  self.serverState.coins += amount;
  self.serverState.received++;
}

function undeliverable(self, { to, message, payload, reason }) {
  const hasWaited = reason.includes('in vain');
  if (hasWaited) self.serverState.waitsInVain++;
  if (hasWaited && !message.endsWith('.coins')) return self.send(to, message.split('.')[1], payload);
  self.serverState.coins += payload;
  self.serverState.refunded++;
}

/** Each of a ring pays the next. The amounts are drawn here, so only the run that commits can tell them. */
function passRound(self, others, metal) {
  // One at a time, a handler holds some loans while it waits for more, which is how a deadlock would begin.
  const ring = [self, ...(others.length % 2 ? self.borrow(others) : others.map((id) => self.borrow(id)))];
  const gains = {};
  for (const [index, payer] of ring.entries()) {
    const amount = 1 + Math.floor(self.random() * 400);
    for (const [{ id, serverState }, gain] of [
      [payer, -amount],
      [ring[(index + 1) % ring.length], amount],
    ]) {
      serverState[metal] += gain;
      gains[id] = (gains[id] ?? 0) + gain;
    }
  }
  return gains;
}

function setTimer(self, details) {
  self.after(0.3 + 0.7 * self.random(), 'beat', { number: ++self.serverState.timersSet, ...details });
}

/** Whether the chain goes on. */
function fired(self, number) {
  const books = self.serverState;
  if (number !== books.timersFired + 1) {
    books.timersStray++;
    return false;
  }
  books.timersFired++;
  return !books.resting;
}

function rest(self) {
  self.serverState.resting = true;
  self.velocity = [0, 0, 0];
}

/** Along a circle, and back towards it after a pause. */
function orbit(self, [centerX, , centerZ], radius, speed) {
  const [x, z] = [self.position[0] - centerX, self.position[2] - centerZ];
  const distance = Math.hypot(x, z) || 1;
  const outward = Math.max(-speed, radius - distance);
  self.velocity = [(x * outward - z * speed) / distance, 0, (z * outward + x * speed) / distance];
}

const rules = {
  firstJoin: () => ({ container: 'field-0-0', position: [0, 0, -4] }),
  tasks: { appraise: (number) => delay(300, number) },
  entities: {
    player: {
      commands: {
        step(self, { number, to }) {
          self.state.hasPlayed = true;
          const { steps } = self.serverState;
          const last = steps.at(-1);
          self.serverState.steps =
            last?.[1] === number - 1 ? [...steps.slice(0, -1), [last[0], number]] : [...steps, [number, number]];
          if (to) pay(self, to);
        },
        visit: (self) => self.open('door', { party: self.identity, members: [self.id] }),
        hide(self, secret) {
          self.serverState.secret = secret;
          self.teleport({ scopeKey: `vault/${self.identity}`, part: 'room' }, [0, 0, 0]);
        },
        trade(self, others) {
          const gains = passRound(self, others, 'gold');
          // After the writes, so that there is something to undo.
          if (self.random() < 0.2) throw new SeamlineError('Refused', 'The deal is off.');
          return gains;
        },
        audit(self, ids) {
          const accounts = self.borrow(ids);
          return ['gold', 'silver'].map((metal) => accounts.reduce((sum, each) => sum + each.serverState[metal], 0));
        },
      },
      messages: { coins },
      erase(self) {
        const { serverState } = self.borrow('registry:town');
        serverState.erased = [...serverState.erased, self.id];
        self.discard(`vault/${self.identity}`);
      },
      undeliverable,
    },
    trader: {
      spawned: (self) => setTimer(self),
      tick(self) {
        if (!self.serverState.resting) orbit(self, [self.serverState.around, 0, 0], 6, 5);
      },
      messages: {
        coins,
        rest,
        beat(self, { number, wisp }) {
          if (!fired(self, number)) return;
          const players = self.near('player', 15).filter(({ state }) => state.hasPlayed);
          const to = wisp ?? pick(self, [...self.near('trader', 15), ...players])?.id;
          if (to) pay(self, to);
          if (self.random() < 0.05) {
            self.serverState.swapsSet++;
            const other = pick(self, self.near('trader', 40))?.id ?? banks[0];
            self.after(0.1, 'swap', self.random() < 0.2 ? [other, pick(self, banks)] : [other]);
          }
          if (number % 4 === 0) {
            self.serverState.tasksOpen = [...self.serverState.tasksOpen, number];
            self.run('appraise', number, 'appraised');
          }
          if (self.random() > 0.25) return setTimer(self);
          self.serverState.wispsMade++;
          setTimer(self, { wisp: self.spawn('wisp', { velocity: self.velocity, serverState: { maker: self.id } }) });
        },
        swap(self, others) {
          passRound(self, others, 'silver');
          self.serverState.swapsDone++;
        },
        appraised({ serverState: books }, number) {
          books[books.tasksOpen.includes(number) ? 'tasksDone' : 'tasksStray']++;
          books.tasksOpen = books.tasksOpen.filter((open) => open !== number);
        },
        faded(self) {
          self.serverState.wispsFaded++;
        },
      },
      undeliverable,
    },
    wisp: {
      spawned: (self) => self.after(0.7, 'fade'),
      messages: {
        coins: (self, amount) => self.send(self.serverState.maker, 'coins', amount),
        fade(self) {
          self.send(self.serverState.maker, 'faded');
          self.despawn();
        },
      },
    },
    runner: {
      spawned: (self) => setTimer(self),
      tick(self) {
        const books = self.serverState;
        if (books.resting) return;
        const depth = self.position[2] - (self.location.scopeKey === '' ? doorAt[2] : 0);
        if (depth * books.heading > 3) books.heading *= -1;
        self.velocity = [0, 0, 4 * books.heading];
      },
      messages: {
        rest,
        beat(self, { number }) {
          if (!fired(self, number)) return;
          if (self.random() < 0.1) self.close('door', { party: self.party });
          else self.open('door', { party: self.party });
          setTimer(self);
        },
      },
    },
    beacon: {
      spawned(self) {
        self.pinned = true;
      },
      tick(self) {
        if (self.state.host !== self.host) self.state.host = self.host;
        orbit(self, self.resolve(self.location).center, 8, 3);
      },
    },
  },
  portals: {
    door: {
      crossed(self) {
        self.serverState.crossings++;
      },
      refused(self) {
        if (self.kind === 'runner') self.serverState.heading *= -1;
      },
    },
  },
};

export const game = world.implement(rules);

/** A release that has a kind and a container of its own, or one whose traders need a migration that it lacks. */
export function patched(number, fits = true) {
  const trader = fits ? spec.entities.trader : defineEntity({ ...spec.entities.trader, version: 2 });
  return defineWorld({
    ...spec,
    containers: [...cells, { id: `annex-${number}`, center: [0, 0, 500], size: [10, 10, 10] }],
    entities: { ...spec.entities, trader, [`relic${number}`]: defineEntity({}) },
  }).implement(rules);
}
