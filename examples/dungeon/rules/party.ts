import { type Behaviour, edit, type Self } from 'seamline';
import { upgrades } from '../upgrades.ts';
import { type Dungeon, partySize } from '../world.ts';

type Party = Self<Dungeon, 'party'>;

const vaultDoor = 'portal/crypt/door';

const nameOf = (self: Party): string => self.id.slice('party:'.length);

export const party: Behaviour<Dungeon, 'party'> = {
  migrations: { 2: upgrades.party },
  messages: {
    join(self, member) {
      if (self.state.members.length >= partySize) return self.send(member.id, 'turnedAway', nameOf(self));
      edit(self.state, 'members', (members) => members.push(member));
      if (self.serverState.hasUnlocked) self.open(vaultDoor, { party: nameOf(self), members: [member.id] });
    },
    leave(self, leaver) {
      self.state.members = self.state.members.filter(({ id }) => id !== leaver);
      self.portal(vaultDoor).removeMember(nameOf(self), leaver);
      if (self.state.members.length > 0) return;
      self.close(vaultDoor, { party: nameOf(self) });
      // The next party of this name finds a vault with its crown in it.
      if (self.serverState.hasUnlocked) self.discard(`vault/${nameOf(self)}`);
      self.despawn();
    },
    unlock(self) {
      const members = self.state.members.map(({ id }) => id);
      self.serverState.hasUnlocked = true;
      self.open(vaultDoor, { party: nameOf(self), members });
      for (const id of members) self.send(id, 'tell', 'The vault is unlocked.');
    },
  },
};
