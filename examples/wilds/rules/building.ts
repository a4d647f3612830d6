// Claims, and what is built on them.
import { type Behaviour, distance, edit, type Id } from 'seamline';
import { buildMetres, pieces, placement, plotAt } from '../catalog.ts';
import type { Wilds } from '../world.ts';
import { type Commands, gain, type Player, pace, pay, personOf, reach, refuse } from './common.ts';

/** Asks the player's own list, which a demolished piece leaves at once. The piece itself goes a tick later. */
export function ownPiece(self: Player, id: Id<'piece'>) {
  if (!Object.values(self.serverState.built).includes(id)) refuse('That is not yours.');
  return reach(self, 'piece', id);
}

/** Gives back what the pieces cost, and what was for sale in them. */
function takeDown(self: Player, ids: Id<'piece'>[]): undefined {
  for (const piece of self.borrow(ids)) {
    const { type, offer } = piece!.state;
    gain(self, pieces[type].cost);
    if (offer) gain(self, { [offer.item]: offer.count });
    piece!.state.offer = null;
    self.send(piece!.id, 'remove');
  }
  const kept = Object.entries(self.serverState.built).filter(([, id]) => !ids.includes(id));
  self.serverState.built = Object.fromEntries(kept);
}

export function abandon(self: Player): undefined {
  const { claim } = self.ownerState;
  if (!claim) return;
  takeDown(self, Object.values(self.serverState.built));
  const plot = self.borrow(`plot:${plotAt(claim.center).key}`)!;
  plot.state.isTaken = false;
  self.send(plot.id, 'tidy');
  self.send(claim.banner, 'remove');
  self.ownerState.claim = null;
}

export const building = {
  // A keyed entity is one in the whole world, so of two players who claim a plot at once, one is refused.
  claim(self) {
    const { key, center, isCommon } = plotAt(self.position);
    if (self.ownerState.claim) refuse('You have a claim already.');
    if (isCommon || self.scopeKey !== '') refuse('This land is everybody’s. Walk further from the camp.');
    const { state } = self.borrow(`plot:${key}`)!;
    if (state.isTaken) refuse('This land is taken.');
    state.isTaken = true;
    const banner = self.spawn('banner', { position: center, state: { owner: personOf(self) } });
    self.ownerState.claim = { banner, center };
  },
  abandon,
  build(self, { type, at }) {
    pace(self);
    const { claim } = self.ownerState;
    if (!claim || plotAt(at).key !== plotAt(claim.center).key) refuse('You can build only on your own claim.');
    if (self.scopeKey !== '' || distance(at, self.position) > buildMetres) refuse('That is out of reach.');
    const { slot, ...pose } = placement(type, at);
    if (self.serverState.built[slot]) refuse('You have built there already.');
    const init = { ...pose, state: { type, owner: personOf(self) } };
    // Pieces may meet at their ends, and whoever stands in a new one can walk out of it.
    for (const other of self.obstacles('piece', init)) {
      if (other.kind === 'resource') refuse(`A ${other.state.type} is in the way.`);
      if (other.kind === 'piece' && distance(other.position, pose.position) < 0.1)
        refuse('A neighbour has built there.');
    }
    pay(self, pieces[type].cost);
    const id = self.spawn('piece', init);
    edit(self.serverState, 'built', (built) => (built[slot] = id));
    return id;
  },
  demolish: (self, id) => takeDown(self, [ownPiece(self, id).id]),
  toggle(self, id) {
    if (ownPiece(self, id).state.type !== 'door') refuse('That is no door.');
    self.send(id, 'toggle');
  },
} satisfies Commands;

export const piece: Behaviour<Wilds, 'piece'> = {
  messages: { toggle: (self) => void (self.solid = !self.solid), remove: (self) => self.despawn() },
};
export const banner: Behaviour<Wilds, 'banner'> = { messages: { remove: (self) => self.despawn() } };
// A free plot takes no storage. Someone may have claimed it again before this message comes.
export const plot: Behaviour<Wilds, 'plot'> = {
  messages: { tidy: (self) => (self.state.isTaken ? undefined : self.despawn()) },
};
