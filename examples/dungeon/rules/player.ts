import { type Behaviour, distance, edit, SeamlineError, type Self } from 'seamline';
import { type Dungeon, door, fullHealth, type Item, reach } from '../world.ts';

type Player = Self<Dungeon, 'player'>;

export const entrance = [0, 0, 0] as const;
const logLines = 6;
const strikeSeconds = 0.25;

/** Undoes the command, and rejects the client's promise with these words. */
function refuse(reason: string): never {
  throw new SeamlineError('Refused', reason);
}

export function tell(self: Player, line: string): undefined {
  if (self.ownerState.log.at(-1) !== line) self.ownerState.log = [...self.ownerState.log, line].slice(-logLines);
}

function spend(self: Player, item: Item): void {
  if (self.ownerState.bag[item] === 0) refuse(`You have no ${item}.`);
  edit(self.ownerState, 'bag', (bag) => bag[item]--);
}

export const player: Behaviour<Dungeon, 'player'> = {
  login: (self) => self.send('board:gold', 'show', self.id),

  commands: {
    rename(self, name) {
      self.state.name = name;
    },
    join(self, name) {
      if (self.party) refuse('Leave your party first.');
      self.party = name;
      self.send(`party:${name}`, 'join', { id: self.id, name: self.state.name });
    },
    leave(self) {
      // Mail can overtake mail, so a leave must not be sent while the join is still on its way.
      const { name } = self.ownerState.party ?? refuse('You are in no party.');
      if (self.state.inVault) refuse('Leave the vault first.');
      self.send(`party:${name}`, 'leave', self.id);
      self.party = self.ownerState.party = null;
    },
    strike(self) {
      if (self.now < self.serverState.strikesAt) refuse('You are still recovering.');
      const goblin = self.near('goblin', reach).find(({ state }) => state.health > 0) ?? refuse('Nothing to strike.');
      self.serverState.strikesAt = self.now + strikeSeconds;
      self.send(goblin.id, 'hit', { by: self.id });
      return goblin.id;
    },
    take(self) {
      // Seeing it proves nothing: the loot decides who came first.
      const loot = self.near('loot', reach).at(0) ?? refuse('Nothing to take.');
      self.send(loot.id, 'take', { by: self.id });
    },
    drink(self) {
      spend(self, 'potion');
      self.state.health = fullHealth;
    },
    offer(self, { to, give, want }) {
      if (to === self.id) refuse('Offer it to someone else.');
      const trade = `trade:${self.id}#${++self.serverState.offersMade}` as const;
      const deal = { seller: { id: self.id, name: self.state.name }, buyer: to, give, want };
      // One transaction: the item leaves the bag only if it is on its way to the trade.
      spend(self, give);
      self.send(trade, 'open', deal);
      self.send(to, 'offered', { trade, deal });
      return trade;
    },
    accept(self, trade) {
      const { want } = self.ownerState.offers[trade] ?? refuse('That offer has ended.');
      spend(self, want);
      edit(self.ownerState, 'offers', (offers) => delete offers[trade]);
      self.send(trade, 'pay', { by: self.id, item: want });
    },
    unlock(self) {
      const { name } = self.ownerState.party ?? refuse('A vault opens only for a party.');
      if (self.state.inVault || distance(self.position, door) > 2 * reach) refuse('Go to the door.');
      spend(self, 'key');
      self.send(`party:${name}`, 'unlock');
    },
  },

  messages: {
    tell,
    wound(self, damage) {
      self.state.health -= damage;
      if (self.state.health > 0) return;
      self.state.health = fullHealth;
      self.state.inVault = false;
      self.teleport('hall', entrance);
      tell(self, 'You wake in the hall.');
    },
    // It never refuses, so nothing that is sent to a player can be lost. Mail waits for one who is offline.
    receive(self, { item, gold }) {
      if (item) edit(self.ownerState, 'bag', (bag) => bag[item]++);
      tell(self, `You get ${[item && `a ${item}`, gold && `${gold} gold`].filter(Boolean).join(' and ')}.`);
      if (gold === 0) return;
      self.ownerState.gold += gold;
      self.send('board:gold', 'score', { id: self.id, name: self.state.name, gold: self.ownerState.gold });
    },
    roster(self, party) {
      if (party.name === self.party) self.ownerState.party = party;
    },
    turnedAway(self, name) {
      self.party = null;
      tell(self, `The party ${name} is full.`);
    },
    offered: (self, { trade, deal }) => edit(self.ownerState, 'offers', (offers) => (offers[trade] = deal)),
    withdrawn: (self, trade) => edit(self.ownerState, 'offers', (offers) => delete offers[trade]),
    top(self, top) {
      self.ownerState.top = top;
    },
  },

  undeliverable(self, mail) {
    if (mail.message === 'loot.take') tell(self, 'Someone was quicker.');
    if (mail.message === 'trade.open') self.send(self.id, 'receive', { item: mail.payload.give });
    if (mail.message === 'trade.pay') self.send(self.id, 'receive', { item: mail.payload.item });
    if (mail.message === 'player.offered') tell(self, 'There is no such player. Your item will come back.');
  },
};
