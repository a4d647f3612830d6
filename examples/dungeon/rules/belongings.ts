import { edit, SeamlineError, type Self } from 'seamline';
import type { Dungeon, Item } from '../world.ts';

/** A handler's own player, or one that it has borrowed. */
type Owner = Pick<Self<Dungeon, 'player'>, 'ownerState'>;

const logLines = 6;

/** Undoes the command, and rejects the client's promise with these words. */
export function refuse(reason: string): never {
  throw new SeamlineError('Refused', reason);
}

export function tell({ ownerState }: Owner, line: string): undefined {
  if (ownerState.log.at(-1) !== line) ownerState.log = [...ownerState.log, line].slice(-logLines);
}

export function spend({ ownerState }: Owner, item: Item, otherwise = `You have no ${item}.`): void {
  if (ownerState.bag[item] === 0) refuse(otherwise);
  edit(ownerState, 'bag', (bag) => bag[item]--);
}

export function gain(owner: Owner, item: Item): void {
  edit(owner.ownerState, 'bag', (bag) => bag[item]++);
  tell(owner, `You get a ${item}.`);
}
