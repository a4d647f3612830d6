// The checks that the commands share. A client can send any id and any amount, at any rate.
import { type Behaviour, type Id, SeamlineError, type Self } from 'seamline';
import { type Item, type Items, reachMetres, swingSeconds } from '../catalog.ts';
import type { Wilds } from '../world.ts';

export type Player = Self<Wilds, 'player'>;

/** Undoes the whole handler, and rejects the player's command with these words. So a refusal never costs anything. */
export function refuse(reason: string): never {
  throw new SeamlineError('Refused', reason);
}

/** Borrows what the player can touch. `borrow` alone would reach across the world. */
export function reach<Kind extends 'resource' | 'piece' | 'wolf'>(self: Player, kind: Kind, id: Id<Kind>) {
  const isNear = self.near(kind, reachMetres).some((other) => other.id === id);
  return (isNear && self.borrow(id)) || refuse('That is out of reach.');
}

/** Holds a player to one deed in `swingSeconds`, with a second's grace for commands that the network has bunched. */
export function pace(self: Player): undefined {
  if (self.serverState.busyUntil > self.now + 1) refuse('Not so fast.');
  self.serverState.busyUntil = Math.max(self.serverState.busyUntil, self.now) + swingSeconds;
}

export function gain(self: Pick<Player, 'ownerState'>, items: Items): undefined {
  for (const [item, count] of Object.entries(items)) self.ownerState[item as Item] += count;
}

export function pay(self: Player, items: Items): undefined {
  for (const [item, count] of Object.entries(items)) {
    const missing = count - self.ownerState[item as Item];
    if (missing > 0) refuse(`You need ${missing} more ${item}.`);
    self.ownerState[item as Item] -= count;
  }
}

export const personOf = (self: Player) => ({ id: self.id, name: self.state.name });

export type Commands = Partial<Behaviour<Wilds, 'player'>['commands']>;
