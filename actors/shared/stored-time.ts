// Every commit records the mesh time that it was made at, so that no later owner runs at an earlier time.

import { decodeTime } from 'ulid';
import { limits } from '../../runtime/base/limits.ts';
import type { Changes, Image } from '../../runtime/durable/ledger.ts';
import type { EntityRecord } from '../../runtime/entity/record.ts';
import type { Answers } from '../../runtime/messaging/answers.ts';
import { kindOf } from '../../runtime/schema/entity-id.ts';
import type { WorldModel } from '../../runtime/schema/model.ts';
import type { Release } from '../../runtime/simulation/simulation.ts';

export const stamped = (changes: Changes, time: number): Changes => ({
  ...changes,
  rows: [...changes.rows, ['clock', 'now', time]],
});

export const isStamped = (image: Image): boolean => image.has('clock');

/** The latest mesh time that the journal is known to have seen. */
export function storedTime(image: Image, world: WorldModel, now: number): number {
  return (image.get('clock')?.get('now') as number | undefined) ?? inferTime(image, world, now);
}

/** Journals of 0.4.0 and before have no stamps, but tell of the time in ids, in answers and in a release. */
function inferTime(image: Image, world: WorldModel, now: number): number {
  const meta = image.get('meta');
  let latest = answeredAt(meta?.get('answers') as Answers | undefined);
  for (const { id, answers } of (image.get('entities')?.values() ?? []) as Iterable<EntityRecord>) {
    const ulid = world.kinds.get(kindOf(id))?.keyed === false && /:([0-7][0-9A-HJKMNP-TV-Z]{25})-/.exec(id)?.[1];
    latest = Math.max(latest, answeredAt(answers), ulid ? decodeTime(ulid) : 0);
  }
  // The tick rate may have been changed since, and a tick of another rate would be read as years away.
  const { tick = 0 } = (meta?.get('released') ?? {}) as Partial<Release>;
  const isSameRate = Math.round((tick * 1000) / Math.max(latest, now)) === world.tickRate;
  return isSameRate ? Math.max(latest, (tick * 1000) / world.tickRate) : latest;
}

const answeredAt = (answers: Answers = {}): number =>
  Math.max(0, ...Object.values(answers).map(({ until }) => until - limits.answerSeconds * 1000));
