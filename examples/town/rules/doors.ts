// A player holds a door by being a member of their party's link. The link closes when nobody holds it.
import { distance, type PortalRules, type Self } from 'seamline';
import { areaOf, type DoorName, doors } from '../layout.ts';
import type { Town } from '../world.ts';

type Player = Self<Town, 'player'>;

/** The gap between the two keeps a door from flapping. */
const openMetres = 21;
const closeMetres = 25;

/** Until something sets `party`, each player is a party of one. */
export const partyOf = (self: Player): string => self.party ?? self.identity!;

function needs(self: Player, name: DoorName): boolean {
  const area = areaOf(self.scopeKey);
  if (area !== 'town') return area === name;
  const range = self.serverState.doorsHeld.includes(name) ? closeMetres : openMetres;
  return distance(self.position, doors[name].position) < range;
}

function hold(self: Player, names: readonly DoorName[]): undefined {
  const party = partyOf(self);
  for (const name of names) {
    const portal = self.portal(doors[name].address);
    const link = portal.link(party);
    // Asking the link, and not our own notes, lets out someone on whom an operator has closed the door.
    if (!link?.members.includes(self.id) || link.state === 'Closing') portal.open(party, [self.id]);
  }
  const { doorsHeld } = self.serverState;
  for (const name of doorsHeld)
    if (!names.includes(name)) self.portal(doors[name].address).removeMember(party, self.id);
  if (names.join() !== doorsHeld.join()) self.serverState.doorsHeld = names;
}

/** Holds the doors that the player is near, or behind. */
export const holdDoors = (self: Player): undefined =>
  hold(
    self,
    (Object.keys(doors) as DoorName[]).filter((name) => needs(self, name)),
  );

export const releaseDoors = (self: Player): undefined => hold(self, []);

export const door: PortalRules<Town> = {
  canEnter: (entity, link) => (entity.kind === 'player' ? link.members.includes(entity.id) : entity.kind !== 'npc'),
  linkChanged(container, { portal, party, state, members }) {
    const isWanted = state === 'Preparing' || state === 'Open';
    if (isWanted && members.length === 0) container.close(doors[portal as DoorName].address, { party });
  },
};
