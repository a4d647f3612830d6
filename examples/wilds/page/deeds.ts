// What the action key would do just now. The server checks it all again: this only saves the player a refusal.
import { distance, type Id, type Vec3 } from 'seamline';
import type { AnyReplica, Client } from 'seamline/client';
import { type Item, type Items, type PieceType, pieces, plotAt, reachMetres } from '../catalog.ts';
import { heightAt } from '../terrain.ts';
import type { Wilds } from '../world.ts';

export type Tool = PieceType | 'remove';

export interface Deed {
  readonly label: string;
  readonly target?: AnyReplica<Wilds>;
  /** Whether holding the key does it again and again. */
  readonly repeats?: boolean;
  /** Gives what to tell the player, or the stall to show them. */
  run(): Promise<{ readonly news?: string; readonly stall?: Id<'piece'> } | void>;
}

const verbs = { tree: 'Fell the tree', rock: 'Break the rock', vein: 'Mine the ore', chest: 'Open the chest' };

export const canAfford = (client: Client<Wilds>, cost: Items): boolean =>
  Object.entries(cost).every(([item, count]) => client.me.ownerState[item as Item] >= count);

/** The point on the ground, ahead of the player as the camera sees it, at which a piece would be built. */
export function siteOf(client: Client<Wilds>, heading: number, type: PieceType): { at: Vec3; isGood: boolean } {
  const { position, ownerState } = client.me;
  const [x, z] = [position[0] + 3 * Math.sin(heading), position[2] + 3 * Math.cos(heading)];
  const at: Vec3 = [x, heightAt(x, z), z];
  const isOnClaim = ownerState.claim !== null && plotAt(ownerState.claim.center).key === plotAt(at).key;
  return { at, isGood: isOnClaim && canAfford(client, pieces[type].cost) };
}

function deedFor(client: Client<Wilds>, target: AnyReplica<Wilds>, isRemoving: boolean): Deed | false {
  const isMine = target.kind === 'piece' && target.state.owner.id === client.me.id;
  if (isRemoving)
    return isMine && { label: `Take down the ${target.state.type}`, run: () => client.command('demolish', target.id) };
  switch (target.kind) {
    case 'resource': {
      const run = () =>
        client.command('gather', target.id).then(({ amount, item }) => ({ news: `+${amount} ${item}` }));
      return target.state.left > 0 && { label: verbs[target.state.type], repeats: true, run };
    }
    case 'wolf': {
      const run = () =>
        client
          .command('strike', target.id)
          .then(({ bounty }) => ({ news: bounty ? `The wolf is down. +${bounty} coins` : 'You hit the wolf.' }));
      return target.state.health > 0 && { label: 'Strike the wolf', repeats: true, run };
    }
    case 'cart':
      return { label: 'Drive the cart', run: () => client.command('board', target.id) };
    case 'piece': {
      if (target.state.type === 'stall')
        return { label: isMine ? 'Stock your stall' : 'See the stall', run: async () => ({ stall: target.id }) };
      const label = target.solid ? 'Open the door' : 'Shut the door';
      return isMine && target.state.type === 'door' && { label, run: () => client.command('toggle', target.id) };
    }
    default:
      return false;
  }
}

export function deedOf(client: Client<Wilds>, heading: number, tool: Tool | null): Deed | undefined {
  const { me } = client;
  if (me.carrier) return { label: 'Get off', run: () => client.command('alight') };
  if (tool && tool !== 'remove') {
    const run = () => client.command('build', { type: tool, at: siteOf(client, heading, tool).at }).then(() => {});
    return { label: `Build a ${tool}`, run };
  }
  const here = me.position;
  const inReach = (['resource', 'piece', 'cart', 'wolf'] as const)
    .flatMap((kind): AnyReplica<Wilds>[] => client.all(kind))
    .filter((one) => one.scopeKey === me.scopeKey && distance(one.position, here) < reachMetres - 0.2);
  // A wolf comes before anything else.
  const rank = (one: AnyReplica<Wilds>): number => (one.kind === 'wolf' ? 0 : distance(one.position, here));
  for (const target of inReach.sort((a, b) => rank(a) - rank(b))) {
    const deed = deedFor(client, target, tool === 'remove');
    if (deed) return { ...deed, target };
  }
  return undefined;
}
