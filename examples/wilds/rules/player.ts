// A player's life: arriving, being bitten, leaving. The commands come from the files of their subjects.
import { type Behaviour, distance, edit, type Vec3 } from 'seamline';
import { fullHealth, goods } from '../catalog.ts';
import type { Wilds } from '../world.ts';
import { abandon, building } from './building.ts';
import { driving } from './carts.ts';
import { holdCave, leaveParty, parties } from './caves.ts';
import { type Player, pace, personOf } from './common.ts';
import { guilds, leaveGuild } from './guilds.ts';
import { gathering } from './land.ts';
import { trading } from './trade.ts';
import { fighting } from './wolves.ts';

const adjectives = ['Bold', 'Calm', 'Keen', 'Lucky', 'Merry', 'Quiet', 'Swift', 'Wise'];
const animals = ['Badger', 'Crow', 'Elk', 'Finch', 'Hare', 'Lynx', 'Otter', 'Wren'];

/** Sixty places in the camp, on a spiral like a sunflower's, each more than a metre from the next. */
const beds = Array.from({ length: 60 }, (_, index): Vec3 => {
  const metres = 0.85 * Math.sqrt(index + 4);
  return [metres * Math.sin(2.4 * index), 0.92, metres * Math.cos(2.4 * index)];
});

export const bedOf = (identity: string): Vec3 =>
  beds[identity.split('').reduce((hash, letter) => (31 * hash + letter.charCodeAt(0)) % beds.length, 0)]!;

const pick = <T>(self: Player, choices: T[]): T => choices[Math.floor(self.random() * choices.length)]!;

function wakeInCamp(self: Player): undefined {
  const others = self.scopeKey === '' ? self.near('player', 16) : [];
  const free = beds.filter((bed) => others.every(({ position }) => distance(position, bed) > 1));
  self.ride(null);
  self.teleport('wild-0-0', pick(self, free.length > 0 ? free : beds));
}

export const player: Behaviour<Wilds, 'player'> = {
  spawned(self) {
    self.state.name = `${pick(self, adjectives)} ${pick(self, animals)}`;
    self.watch('sky:sun');
    self.watch('board:richest');
    self.every(0.5, 'pulse');
    self.every(4, 'heal');
    if (self.near('player', 1).length > 0) wakeInCamp(self);
  },
  login(self) {
    if (self.state.guild) self.send(self.state.guild, 'came', personOf(self));
    // The player gave up their seat in the party when they left, and with it the way out of its cave.
    if (self.scopeKey !== '') wakeInCamp(self);
  },
  logout(self) {
    if (self.state.guild) self.send(self.state.guild, 'went', self.id);
    leaveParty(self);
  },
  erase(self) {
    abandon(self);
    leaveGuild(self);
  },
  commands: {
    ...gathering,
    ...fighting,
    ...building,
    ...trading,
    ...guilds,
    ...parties,
    ...driving,
    // Everything that shows the name has a copy of it.
    rename(self, name) {
      pace(self);
      self.state.name = name;
      const { claim, party } = self.ownerState;
      const signs = claim ? [claim.banner, ...Object.values(self.serverState.built)] : [];
      for (const sign of self.borrow(signs)) sign!.state.owner = personOf(self);
      if (party) edit(self.borrow(party)!.state, 'members', (members) => (members[self.id] = name));
      if (self.state.guild) self.send(self.state.guild, 'came', personOf(self));
    },
  },
  messages: {
    pulse: holdCave,
    heal(self) {
      if (self.state.health < fullHealth) self.state.health++;
    },
    bitten(self) {
      if (--self.state.health > 0) return;
      for (const good of goods) {
        const half = Math.floor(self.ownerState[good] / 2);
        self.ownerState[good] -= half;
        edit(self.ownerState, 'lost', (lost) => (lost[good] += half));
      }
      self.state.health = fullHealth;
      self.emit('fainted', {}, 'owner');
      wakeInCamp(self);
    },
    sold: (self, sale) => self.emit('sold', sale, 'owner'),
  },
};
