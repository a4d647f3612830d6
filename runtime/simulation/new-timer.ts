import { choose, SeamlineError } from '../base/error.ts';
import { checkNumber } from '../base/value.ts';
import type { Entity } from '../entity/entity.ts';
import { type Pending, pendingOf } from '../entity/pending.ts';
import { weightOf } from '../messaging/weight.ts';
import { checkPayload } from '../schema/payload.ts';
import type { Uses } from './parts.ts';

type Deps = Uses<'inbox' | 'timers' | 'transactions'>;

const maxTimerSeconds = 10 * 365 * 86_400;
const minPeriodSeconds = 0.001;

/** A timer that has been checked. `set` is the effect that starts it, once its handler has returned. */
export interface NewTimer {
  readonly bytes: number;
  readonly set: () => void;
}

export function oneShotTimer(deps: Deps, entity: Entity, seconds: number, name: string, payload: unknown): NewTimer {
  const delayMs = checkNumber(seconds, "A timer's seconds", 0, maxTimerSeconds) * 1000;
  const { timer, bytes } = check(deps, entity, delayMs, name, payload);
  return { bytes, set: () => deps.inbox.enqueue(entity, timer) };
}

/** It replaces the repeating timer of that name, and keeps its beat if the period is the same. */
export function repeatingTimer(deps: Deps, entity: Entity, seconds: number, name: string, payload: unknown): NewTimer {
  const periodMs = checkNumber(seconds, "A repeating timer's seconds", minPeriodSeconds, maxTimerSeconds) * 1000;
  const { timer, bytes } = check(deps, entity, periodMs, name, payload);
  const set = (): void => {
    const earlier = entity.pending.items.find((item) => item.every && item.name === name);
    if (earlier) deps.timers.remove(entity, (item) => item === earlier);
    const beat = earlier?.every![0] === periodMs ? earlier : { due: timer.due, every: [periodMs, 0] as const };
    deps.inbox.enqueue(entity, { ...timer, due: beat.due, every: beat.every });
  };
  return { bytes, set };
}

function check(
  deps: Deps,
  entity: Entity,
  delayMs: number,
  name: string,
  payload: unknown,
): { timer: Pending; bytes: number } {
  const call = choose(entity.kind.messages, name, `a message of ${entity.kind.name}`);
  const timer = pendingOf(deps.clock.now + delayMs, name, checkPayload(call.payload, payload, name), true);
  const { tally } = deps.transactions;
  const bytes = weightOf(timer);
  const overflow = deps.inbox.overflow(entity, tally.timers + 1, tally.timerBytes + bytes);
  if (overflow) throw new SeamlineError('LimitReached', `The timer ${name} cannot be set: ${overflow}.`);
  return { timer, bytes };
}
