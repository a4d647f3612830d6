import { distance } from 'seamline';
import type { Client, Replica } from 'seamline/client';
import { reachMetres, type Town } from './world.ts';

export type Person = Replica<Town, 'player'> | Replica<Town, 'npc'>;

/** Whom to hand a coin: the nearest player within reach, or else the nearest NPC. */
export function recipientFor(client: Client<Town>): Person | undefined {
  const { id, position, scopeKey } = client.me;
  const nearest = (people: Person[]): Person | undefined =>
    people
      .filter(
        (other) => other.id !== id && other.scopeKey === scopeKey && distance(other.position, position) <= reachMetres,
      )
      .sort((a, b) => distance(a.position, position) - distance(b.position, position))[0];
  return nearest(client.all('player')) ?? nearest(client.all('npc'));
}
