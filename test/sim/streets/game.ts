// The rules of `streets`, under which everything happens all the time, until the run halts.

import { edit } from '../../../api/index.ts';
import { audit, makeDeal } from './accounts.ts';
import { ballRules, spawnBalls } from './balls.ts';
import { gossip, hear, hearAndAnswer, takeBack } from './gossip.ts';
import { pilgrimRules } from './pilgrim.ts';
import { beckoned, wispRules } from './wisps.ts';
import { parties, streets, tickMs, world } from './world.ts';

export const tradersPerContainer = 3;
export const traderNames = (container) =>
  Array.from({ length: tradersPerContainer }, (_, index) => `${container}/${index}`);
export const coinsOf = (owner) => Array.from({ length: 6 }, (_, index) => `${owner}#${index}`);

/** What game code on one host can tell the run, and ask of it. No rollback undoes these. */
export interface Stage {
  isHalted(): boolean;
  /** A counter or a riser has run its `count`th tick. */
  ticked(self, count: number): void;
  /** For what only game code can see. The fault begins with the name of its checker. */
  fail(fault: string): void;
  count(what: string): void;
  isStormy(): boolean;
  audit(payload, key: string): Promise<unknown>;
  probed(name: string): void;
  loadContent(): unknown;
}

const stoneCount = 4;
const riseMetres = 0.01;
/** No whole number of ticks, so that a timer which counts from its last turn falls behind. */
const periodSeconds = 0.25;
/** More in all than may wait for one entity. */
const flood = { parcels: 20, stuffing: 'x'.repeat(250_000) };

function pay(self, to) {
  const [coin, ...rest] = self.state.coins;
  if (coin === undefined) return;
  self.state.coins = rest;
  self.send(to, 'coin', coin);
}

function collect(self, coin) {
  self.state.coins = [...self.state.coins, coin];
}

const refund = (self, mail) => (mail.message.endsWith('.coin') ? collect(self, mail.payload) : takeBack(self, mail));
const pick = (self, list) => list[Math.floor(self.random() * list.length)];

function note(self, field, item) {
  self.serverState[field] = [...self.serverState[field], item];
}

/** Turns back towards the middle of whatever scope it is in. */
function roam(self) {
  const [x, , z] = self.position;
  const middle = self.location.scopeKey === 'plaza' ? 500 : 0;
  const towards = (offset, reach) => (Math.abs(offset) > reach ? -Math.sign(offset) : self.random() * 2 - 1) * 7;
  self.velocity = [towards(x - middle, 17), 0, towards(z - 1, 4)];
}

function trade(self, number) {
  const seen = ['trader', 'player', 'mayfly', 'crate'].flatMap((kind) => self.near(kind, 8)).map(({ id }) => id);
  // It remembers some, so that coins also go to entities that are far away, offline or gone.
  if (seen.length > 0) self.serverState.known = [...self.serverState.known.slice(-3), pick(self, seen)];
  pay(self, pick(self, [...self.serverState.known, 'bank:town']));
  if (self.random() < 0.2) {
    note(self, 'auditsAsked', number);
    self.run('audit', { trader: self.state.name, number }, 'audited');
  }
  const luck = self.random();
  if (luck < 0.1 && self.state.coins.length > 0) {
    const [coin, ...rest] = self.state.coins;
    self.state.coins = rest;
    self.spawn('mayfly', { velocity: [6, 0, 0], state: { coins: [coin] } });
  } else if (luck < 0.15) {
    self.teleport(pick(self, ['street-0-0', 'street-2-0', { scopeKey: 'vault/red', part: 'porch' }]), [0, 0, 0]);
  } else if (luck < 0.25) {
    self.open('portal/street-2-0/arch', { party: 'all' });
  } else if (luck < 0.55) {
    self.ride(self.carrier ? null : (self.near('cart', 6)[0]?.id ?? null));
  }
}

const turnDue = ({ now, serverState }) => Math.floor((now - serverState.since) / periodSeconds + 1e-3);

/** A turn that is over a second late stands for all that were missed. */
function takeTurn(self) {
  const { since, turn } = self.serverState;
  self.serverState.turn = self.now - since - (turn + 2) * periodSeconds > 1.001 ? turnDue(self) : turn + 1;
}

function pester(self) {
  const { victim } = self.serverState;
  if (victim === undefined) return self.send(self.id, 'echo');
  for (let number = 0; number < flood.parcels; number++)
    self.send(victim, 'parcel', { number, stuffing: flood.stuffing });
  self.serverState.parcelsSent = flood.parcels;
}

function populate(container) {
  if (container.id === 'square') for (const kind of ['riser', 'auditor']) container.spawn(kind);
  if (container.id.startsWith('moor')) for (let count = 0; count < 2; count++) container.spawn('stone');
  if (container.id === 'street-0-0') {
    container.spawn('mural', { state: { paint: 'x'.repeat(60_000) } });
    container.spawn('scout');
    container.spawn('jogger', { position: [0, 0, -8] });
  }
  if (!streets.includes(container.id)) return;
  spawnBalls(container, 12 * (streets.indexOf(container.id) - 1));
  container.spawn(container.id === 'street-1-0' ? 'counter' : 'riser');
  for (const [index, name] of traderNames(container.id).entries()) {
    container.spawn('trader', { state: { name, coins: coinsOf(name) }, party: parties[index % parties.length] });
  }
  if (container.id !== 'street-0-0') container.spawn('gossip');
  if (container.id !== 'street-1-0') return void container.spawn('dealer', { party: parties[0] });
  container.spawn('metronome');
  container.spawn('wisp');
  container.spawn('pilgrim');
  for (const party of parties) {
    container.spawn('crate', {
      position: [party.length - 3.5, 0, -2 * party.length],
      state: { name: `${party} crate` },
      party,
    });
    container.spawn('cart', { state: { name: `${party} cart` }, party });
  }
}

export function gameOn(stage: Stage) {
  /** A handler that first compares the time with the last that its entity saw, on any host. */
  const dated = (handler) => (self, detail?) => {
    const { now, serverState } = self;
    if (now < serverState.seenAt)
      stage.fail(`time: it went back by ${(serverState.seenAt - now).toFixed(1)} s for ${self.id}`);
    serverState.seenAt = now;
    return handler(self, detail);
  };

  function steer(self) {
    if (stage.isHalted()) return void (self.velocity = [0, 0, 0]);
    roam(self);
    self.after(0.5 + self.random(), 'steer');
  }

  function jog(self) {
    if (stage.isHalted()) return void (self.velocity = [0, 0, 0]);
    self.velocity = [self.position[0] > -6 ? -8 : 8, 0, 0];
    self.after(0.5, 'jog');
  }

  function eyeJogger(self) {
    if (stage.isHalted()) self.sleep();
    else if (self.near('jogger', 30).length !== 1) self.serverState.misses++;
  }

  function beat(self, number) {
    if (number !== ++self.state.beats) self.serverState.misfires++;
    if (stage.isHalted()) {
      self.velocity = [0, 0, 0];
      self.state.done = true;
      // A teleport that is still waiting takes it off its cart at the cart's velocity, which it must lose again.
      if (self.carrier) self.after(10, 'steer');
      return;
    }
    roam(self);
    trade(self, number);
    self.after(0.3 + self.random(), 'beat', number + 1);
  }

  /** Whatever it has to wait for, a handler that gets to its end has seen everything, once. */
  function look(self) {
    const { serverState } = self;
    serverState.begun++;
    let stones: any[] = [];
    try {
      if (serverState.stone && !self.see(serverState.stone)) stage.fail('looks: a stone was not seen by its id');
      stones = self.near('stone', 200);
    } catch {
      // A wait cannot be caught: if it could, `stones` would be empty.
    }
    const traders = stones.length > 0 ? self.near('trader', 200).map(({ id }) => id) : [];
    if (new Set(traders).size < traders.length) stage.fail('looks: a trader was seen twice');
    if (stones.length === stoneCount) serverState.looks++;
    serverState.stone = pick(self, stones)?.id;
    if (stage.isHalted()) serverState.done = true;
    else self.after(self.random() * 4, 'look');
  }

  const counting = (count) => (self) => {
    stage.ticked(self, count(self));
    if (!stage.isHalted()) return;
    self.velocity = [0, 0, 0];
    self.sleep();
  };

  return world.implement({
    firstJoin: (identity) => ({ container: 'street-1-0', position: [0, 0, 0], state: { coins: coinsOf(identity) } }),
    populate,
    loadContent: () => stage.loadContent(),
    tasks: {
      audit: (payload, { key }) => stage.audit(payload, key),
      report: async (name) => stage.probed(name),
    },
    entities: {
      player: {
        spawned(self) {
          self.companions = [self.spawn('pet', { state: { owner: self.identity! } })];
          self.party = pick(self, parties);
        },
        commands: {
          note: dated((self, { line, scrawl, login }) => {
            if (self.claims.login !== login)
              stage.fail(`claims: a command of login ${login} ran with those of login ${self.claims.login}`);
            edit(self.state, 'scrawl', (draft) => Object.assign(draft, scrawl));
            self.ownerState.notes = [...self.ownerState.notes, line];
          }),
          pay,
          deal: makeDeal,
        },
        messages: {
          coin: dated(collect),
          rumour: hearAndAnswer,
          beckoned,
          parcel: (self, { number }) => note(self, 'parcels', number),
        },
        undeliverable: refund,
      },
      trader: {
        spawned(self) {
          self.after(self.random(), 'beat', 1);
          self.every(365 * 86_400, 'yearly');
        },
        messages: {
          coin: dated(collect),
          beat: dated(beat),
          mark: dated((self, mark) => note(self, 'marks', mark)),
          audited: (self, { trader, number }) => note(self, 'auditsAnswered', trader === self.state.name ? number : -1),
          steer,
          yearly: (self) => self.serverState.misfires++,
        },
        undeliverable: refund,
      },
      scout: { spawned: (self) => self.after(0.1, 'look'), tick: eyeJogger, messages: { look } },
      jogger: { spawned: jog, messages: { jog } },
      dealer: {
        spawned: (self) => self.after(0.1, 'deal'),
        messages: {
          deal(self) {
            if (stage.isHalted()) return void (self.velocity = [0, 0, 0]);
            makeDeal(self, { name: 'its own', backsOut: false });
            roam(self);
            self.after(0.3 + self.random(), 'deal');
          },
        },
      },
      auditor: {
        spawned: (self) => self.after(0.1, 'audit'),
        messages: {
          audit(self) {
            const total = audit(self);
            stage.count('audits');
            // In its state, since an owner that has been replaced may still run a handler, which is never committed.
            if (total !== 0) note(self, 'wrongTotals', total);
            if (!stage.isHalted()) self.after(1, 'audit');
          },
        },
      },
      crate: { spawned: steer, messages: { coin: collect, steer } },
      cart: { spawned: steer, messages: { steer } },
      mayfly: {
        spawned: (self) => self.after(1.5, 'die'),
        messages: {
          coin: collect,
          die(self) {
            while (self.state.coins.length > 0) pay(self, 'bank:town');
            self.despawn();
          },
        },
      },
      bank: {
        messages: { coin: dated(collect), rumour: hearAndAnswer, visit: dated(() => {}) },
        undeliverable: takeBack,
      },
      gossip: {
        spawned: steer,
        messages: { rumour: hear, steer },
        undeliverable: takeBack,
        tick(self) {
          if (stage.isHalted()) return self.sleep();
          gossip(self);
          if (self.random() < 0.05) self.teleport(pick(self, streets), [0, 0, 0]);
        },
      },
      wisp: wispRules(() => stage.isHalted()),
      ball: ballRules(stage),
      pilgrim: pilgrimRules,
      counter: { tick: dated(counting((self) => ++self.serverState.ticks)) },
      riser: {
        spawned(self) {
          // It counts the ticks of one journal, so it must not go to a piece.
          self.pinned = true;
          self.velocity = [0, (riseMetres * 1000) / tickMs, 0];
        },
        tick: counting((self) => Math.round(self.position[1] / riseMetres)),
      },
      metronome: {
        spawned(self) {
          self.serverState.since = self.now;
          self.every(periodSeconds, 'turn');
        },
        messages: { turn: takeTurn },
        tick(self) {
          const [turn, due] = [self.serverState.turn, turnDue(self)];
          if (turn !== due) stage.fail(`repeats: a timer has had turn ${turn} when turn ${due} is due`);
          if (turn !== due || (stage.isHalted() && !stage.isStormy())) self.despawn();
        },
      },
      pest: {
        spawned: pester,
        messages: {
          echo(self) {
            for (let count = 0; count < 4 && stage.isStormy(); count++) self.send(self.id, 'echo');
          },
        },
        undeliverable: (self, { payload }: any) => payload && note(self, 'parcels', payload.number),
      },
      probe: {
        spawned: (self) => self.after(0.2, 'go'),
        messages: { go: (self) => self.run('report', self.serverState.name, 'die'), die: (self) => self.despawn() },
      },
    },
  });
}
