import { type Behaviour, edit, type Self } from 'seamline';
import { type Dungeon, partySize } from '../world.ts';

type Party = Self<Dungeon, 'party'>;

const vaultDoor = 'portal/crypt/door';

const nameOf = (self: Party): string => self.id.slice('party:'.length);

function sendRoster(self: Party): void {
  const { members } = self.serverState;
  for (const { id } of members) self.send(id, 'roster', { name: nameOf(self), members });
}

export const party: Behaviour<Dungeon, 'party'> = {
  messages: {
    join(self, member) {
      if (self.serverState.members.length >= partySize) return self.send(member.id, 'turnedAway', nameOf(self));
      edit(self.serverState, 'members', (members) => members.push(member));
      if (self.serverState.hasUnlocked) self.open(vaultDoor, { party: nameOf(self), members: [member.id] });
      sendRoster(self);
    },
    leave(self, leaver) {
      self.serverState.members = self.serverState.members.filter(({ id }) => id !== leaver);
      self.portal(vaultDoor).removeMember(nameOf(self), leaver);
      sendRoster(self);
      if (self.serverState.members.length > 0) return;
      self.close(vaultDoor, { party: nameOf(self) });
      // The next party of this name finds a vault with its crown in it.
      if (self.serverState.hasUnlocked) self.discard(`vault/${nameOf(self)}`);
      self.despawn();
    },
    unlock(self) {
      const members = self.serverState.members.map(({ id }) => id);
      self.serverState.hasUnlocked = true;
      self.open(vaultDoor, { party: nameOf(self), members });
      for (const id of members) self.send(id, 'tell', 'The vault is unlocked.');
    },
  },
};
