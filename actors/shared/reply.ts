import type { Answer, Ask } from '../../runtime/simulation/signal.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import type { HostContext } from './host-context.ts';

export interface Reply {
  readonly id: number;
  readonly answer: Answer;
}

/** The key under which a host takes asks. */
export const hostKey = (id: string): string => `h${id}`;

export const reply = (context: Pick<HostContext, 'publish'>, { id, replyTo }: Ask, answer: Answer): void =>
  context.publish(subjects.replies(replyTo), { id, answer } satisfies Reply);
