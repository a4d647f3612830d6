import { failure, mustWait, type Outcome, SeamlineError } from '../base/error.ts';
import { limits } from '../base/limits.ts';
import { sizeOf } from './weight.ts';

/** Identifies one ask, however often it is sent. */
export interface Ticket {
  /** The process that asks, or the key that its user gave. */
  readonly asker: string;
  readonly number: number;
  /** The asker has stopped sending everything below this number. */
  readonly floor: number;
}

interface AskerAnswers {
  floor: number;
  until: number;
  /** The size of `outcomes`. */
  bytes?: number;
  readonly outcomes: Record<number, Outcome>;
}

/** The outcomes of recent asks, by asker. It is journaled with whatever they changed, and travels with an entity. */
export type Answers = Record<string, AskerAnswers>;

function recall(answers: Answers, ticket: Ticket): Outcome | undefined {
  const known = answers[ticket.asker];
  if (!known) return undefined;
  if (ticket.number < known.floor) return failure(new SeamlineError('Timeout', 'The asker has given up on this ask.'));
  return known.outcomes[ticket.number];
}

function forgetBelow(known: AskerAnswers, floor: number): void {
  known.floor = Math.max(known.floor, floor);
  known.bytes ??= sizeOf(known.outcomes);
  for (const number in known.outcomes) {
    if (Number(number) >= known.floor) continue;
    known.bytes -= sizeOf(known.outcomes[number]);
    delete known.outcomes[number];
  }
}

function remember(answers: Answers, ticket: Ticket, outcome: Outcome, now: number): void {
  const known = (answers[ticket.asker] ??= { floor: ticket.floor, until: 0, bytes: 0, outcomes: {} });
  known.until = now + limits.answerSeconds * 1000;
  known.bytes! += sizeOf(outcome);
  known.outcomes[ticket.number] = outcome;
}

/** Returns whether it has changed `answers`. */
export function forgetExpired(answers: Answers, now: number): boolean {
  const expired = Object.keys(answers).filter((asker) => answers[asker].until < now);
  for (const asker of expired) delete answers[asker];
  return expired.length > 0;
}

/** Runs `work` unless it has run for this ticket. Changes `answers` in place. */
export function answerOnce(answers: Answers, ticket: Ticket, now: number, work: () => Outcome): Outcome {
  const earlier = recall(answers, ticket);
  if (earlier) return earlier;
  if (answers[ticket.asker]) forgetBelow(answers[ticket.asker], ticket.floor);
  let count = 0;
  let bytes = 0;
  for (const asker in answers) {
    const known = answers[asker];
    if (known.until < now) {
      delete answers[asker];
    } else {
      count++;
      bytes += known.bytes ??= sizeOf(known.outcomes);
    }
  }
  if (bytes >= limits.answerBytes) {
    const message = `It remembers ${limits.answerBytes} bytes of replies from the last ${limits.answerSeconds} s. Try again later.`;
    return failure(new SeamlineError('LimitReached', message));
  }
  if (count >= limits.answers && !answers[ticket.asker]) {
    const message = `It has had ${limits.answers} keyed asks in ${limits.answerSeconds} s. Try again later.`;
    return failure(new SeamlineError('LimitReached', message));
  }
  const outcome = work();
  if (outcome !== mustWait) remember(answers, ticket, outcome, now);
  return outcome;
}
