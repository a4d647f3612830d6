import { decodeTime, ulid } from 'ulid';
import { type ActorKey, isActorKey, shardKeyOf } from '../base/actor-key.ts';
import { choose, quote, SeamlineError } from '../base/error.ts';
import type { Random } from '../base/random.ts';
import { checkName } from '../base/value.ts';
import type { KindModel, WorldModel } from './model.ts';

/** The colon, the ULID and the dash. */
const homeOffset = 28;

/** `<kind>:<ULID>-<home>`. `ulid` would take a time of 0 to mean the real clock. */
export const newId = (kind: string, home: ActorKey, nowMs: number, random: Random): string =>
  [kind, ':', ulid(Math.max(1, Math.floor(nowMs)), random), '-', home].join('');

export const kindOf = (id: string): string => id.slice(0, Math.max(0, id.indexOf(':')));

/** The actor that always knows where the entity is. */
export const homeOf = (world: WorldModel, id: string): ActorKey =>
  world.hasKeyedKinds && world.kinds.get(kindOf(id))?.keyed ? shardKeyOf(id) : id.slice(id.indexOf(':') + homeOffset);

/** The mesh time at which an entity that is not keyed was spawned. A made-up id may have none. */
export function bornAt(id: string): number {
  const time = id.slice(id.indexOf(':') + 1).slice(0, 26);
  return /^[0-7][0-9A-HJKMNP-TV-Z]{25}$/.test(time) ? decodeTime(time) : Infinity;
}

/** Checks an id that came from a game or a script, and gives its kind. */
export function checkId(world: WorldModel, id: unknown, what: string): KindModel {
  if (typeof id === 'string' && id.includes(':')) {
    const kind = choose(world.kinds, kindOf(id), 'a kind of entity');
    const rest = id.slice(kind.name.length + 1);
    if (kind.keyed) checkName(rest, `The key in ${what}`);
    if (kind.keyed || (/^[0-9A-Z]{26}-/.test(rest) && isActorKey(rest.slice(27)))) return kind;
  }
  throw new SeamlineError('BadAddress', `${what} must be an entity's id, as spawn gives it, but it is ${quote(id)}.`);
}
