import type { Answer, Ask } from '../../runtime/mail/signal.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import type { Station } from '../host/station.ts';

export interface Reply {
  readonly id: number;
  readonly answer: Answer;
}

/** The key under which a host takes asks. */
export const hostKey = (id: string): string => `h${id}`;

export const reply = (station: Station, { id, replyTo }: Ask, answer: Answer): void =>
  station.publish(subjects.replies(replyTo), { id, answer } satisfies Reply);
