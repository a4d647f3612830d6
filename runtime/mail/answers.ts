import { failure, type Outcome, SeamlineError } from '../error.ts';
import { limits } from '../limits.ts';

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

function remember(answers: Answers, ticket: Ticket, outcome: Outcome, now: number): void {
  const known = (answers[ticket.asker] ??= { floor: 0, until: 0, outcomes: {} });
  known.floor = Math.max(known.floor, ticket.floor);
  known.until = now + limits.answerSeconds * 1000;
  for (const number in known.outcomes) if (Number(number) < known.floor) delete known.outcomes[number];
  known.outcomes[ticket.number] = outcome;
}

/** Runs `work` unless it has run for this ticket. Changes `answers` in place. */
export function answerOnce(answers: Answers, ticket: Ticket, now: number, work: () => Outcome): Outcome {
  const earlier = recall(answers, ticket);
  if (earlier) return earlier;
  let count = 0;
  for (const asker in answers) {
    if (answers[asker].until < now) delete answers[asker];
    else count++;
  }
  if (count >= limits.answers && !answers[ticket.asker]) {
    const message = `It has had ${limits.answers} keyed asks in ${limits.answerSeconds} s. Try again later.`;
    return failure(new SeamlineError('LimitReached', message));
  }
  const outcome = work();
  remember(answers, ticket, outcome, now);
  return outcome;
}
