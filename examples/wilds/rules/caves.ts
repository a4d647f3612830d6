// Each party has its own cave behind the one mouth. The cave lasts as long as the party has a member.
import { type Behaviour, distance, edit, type Id, type PortalRules } from 'seamline';
import { partySeats } from '../catalog.ts';
import { caveMouth } from '../terrain.ts';
import type { Wilds } from '../world.ts';
import { type Commands, type Player, pace, refuse } from './common.ts';

const mouth = 'portal/wild-0-0/cave';
/** The gap between the two keeps the door from flapping. */
const [openMetres, closeMetres] = [8, 14];

function join(self: Player, id: Id<'party'>): undefined {
  const { state } = self.borrow(id)!;
  if (Object.keys(state.members).length >= partySeats) refuse('That party is full.');
  edit(state, 'members', (members) => (members[self.id] = self.state.name));
  self.party = self.ownerState.party = id;
  self.watch(id);
}

function letGo(self: Player): undefined {
  if (self.serverState.holdsCave) self.portal(mouth).removeMember(self.party!, self.id);
  self.serverState.holdsCave = false;
}

export function leaveParty(self: Player): undefined {
  const { party } = self.ownerState;
  if (!party) return;
  letGo(self);
  edit(self.borrow(party)!.state, 'members', (members) => delete members[self.id]);
  self.send(party, 'tidy');
  self.unwatch(party);
  self.party = self.ownerState.party = null;
}

/** Keeps the party's cave open while the player is near its mouth, or inside. Someone with no party goes alone. */
export function holdCave(self: Player): undefined {
  if (self.scopeKey !== '') return;
  const metres = distance(self.position, caveMouth);
  const alone = `party:${self.id}` as const;
  if (metres < openMetres && !self.serverState.holdsCave) {
    if (!self.party) join(self, alone);
    self.portal(mouth).open(self.party!, [self.id]);
    self.serverState.holdsCave = true;
  } else if (metres > closeMetres) {
    if (self.party === alone) leaveParty(self);
    else letGo(self);
  }
}

export const parties = {
  joinParty(self, name) {
    const id = `party:${name.toLowerCase()}` as const;
    if (id === self.party) return;
    pace(self);
    parties.leaveParty(self);
    join(self, id);
  },
  leaveParty: (self): undefined => (self.scopeKey === '' ? leaveParty(self) : refuse('Leave the cave first.')),
} satisfies Commands;

export const party: Behaviour<Wilds, 'party'> = {
  messages: {
    tidy(self) {
      if (Object.keys(self.state.members).length > 0) return;
      self.discard(`cave/${self.id}`);
      self.despawn();
    },
  },
};

export const cave: PortalRules<Wilds> = {
  canEnter: (entity, link) => entity.kind === 'player' && link.members.includes(entity.id),
  canLeave: (entity) => entity.kind === 'player',
  linkChanged(camp, { party, state, members }) {
    if (members.length === 0 && (state === 'Preparing' || state === 'Open')) camp.close(mouth, { party });
  },
};
