import { type Behaviour, distance, type Id, type Self } from 'seamline';
import { upgrades } from '../upgrades.ts';
import { type Dungeon, door, fullHealth, offerSeconds, reach } from '../world.ts';
import { gain, refuse, spend, tell } from './belongings.ts';

type Player = Self<Dungeon, 'player'>;

export const entrance = [0, 0, 0] as const;
const strikeSeconds = 0.25;

/** `self.party` is set on asking to join, and the party may yet say no. */
function partyOf(self: Player): Id<'party'> | undefined {
  const party = self.party === null ? undefined : self.see(`party:${self.party}`);
  return party?.state.members.some(({ id }) => id === self.id) ? party.id : undefined;
}

function quitParty(self: Player): void {
  self.unwatch(`party:${self.party}`);
  self.party = null;
}

function dropOffer(self: Player, offerId: string): undefined {
  self.ownerState.offers = self.ownerState.offers.filter(({ id }) => id !== offerId);
}

export const player: Behaviour<Dungeon, 'player'> = {
  migrations: { 2: upgrades.player },

  // `login` would miss a player who stays connected through the upgrade from version 1, which had no watches.
  tick(self) {
    self.watch('board:gold');
    if (self.party) self.watch(`party:${self.party}`);
    self.sleep();
  },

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
      const party = partyOf(self) ?? refuse('You are in no party.');
      if (self.state.inVault) refuse('Leave the vault first.');
      self.send(party, 'leave', self.id);
      quitParty(self);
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
      if (self.ownerState.bag[give] === 0) refuse(`You have no ${give}.`);
      const id = `${self.id}#${++self.serverState.offersMade}`;
      const seller = { id: self.id, name: self.state.name };
      self.send(to, 'offered', { id, seller, give, want, endsAt: self.now + offerSeconds });
      return id;
    },
    // The whole swap. The seller may be on another host or logged out, and a refusal at any line undoes it all.
    accept(self, offerId) {
      const offer = self.ownerState.offers.find(({ id, endsAt }) => id === offerId && self.now < endsAt);
      const { seller, give, want } = offer ?? refuse('That offer has ended.');
      spend(self, want);
      const other = self.borrow(seller.id) ?? refuse(`${seller.name} has gone.`);
      spend(other, give, `${seller.name} no longer has a ${give}.`);
      gain(self, give);
      gain(other, want);
      dropOffer(self, offerId);
    },
    unlock(self) {
      const party = partyOf(self) ?? refuse('A vault opens only for a party.');
      if (self.state.inVault || distance(self.position, door) > 2 * reach) refuse('Go to the door.');
      spend(self, 'key');
      self.send(party, 'unlock');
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
    receive(self, { item, gold }) {
      if (item) gain(self, item);
      if (gold === 0) return;
      tell(self, `You get ${gold} gold.`);
      self.ownerState.gold += gold;
      self.send('board:gold', 'score', { id: self.id, name: self.state.name, gold: self.ownerState.gold });
    },
    turnedAway(self, name) {
      if (self.party === name) quitParty(self);
      tell(self, `The party ${name} is full.`);
    },
    offered(self, offer) {
      self.ownerState.offers = [...self.ownerState.offers.filter(({ seller }) => seller.id !== offer.seller.id), offer];
      self.after(Math.max(0, offer.endsAt - self.now), 'lapsed', offer.id);
    },
    lapsed: dropOffer,
    outdated() {},
  },

  undeliverable(self, mail) {
    if (mail.message === 'loot.take') tell(self, 'Someone was quicker.');
    if (mail.message === 'player.offered') tell(self, 'There is no such player.');
  },
};
