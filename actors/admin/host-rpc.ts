import { attempt, failure, type Outcome, quote, SeamlineError } from '../../runtime/base/error.ts';
import type { Heartbeat } from '../../runtime/placement/failure-detector.ts';
import { adminSubjects } from '../../transport/admin/subjects.ts';
import type { HostContext } from '../shared/host-context.ts';

export type RpcContext = Pick<HostContext, 'id' | 'clock' | 'listen' | 'publish'>;

type Message =
  | { readonly id: number; readonly from: string; readonly name: string; readonly payload: unknown }
  | { readonly id: number; readonly outcome: Outcome };

const maxUnsettled = 10_000;

/** Questions from one host to another. They change nothing that lasts, so each is sent once and none is journaled. */
export class HostRpc {
  readonly #pending = new Map<number, (outcome: Outcome) => void>();
  readonly #stopListening: () => void;
  #count = 0;

  constructor(
    private readonly context: RpcContext,
    answer: (name: string, payload: unknown) => unknown,
  ) {
    this.#stopListening = context.listen<Message>(adminSubjects.endpoint(context.id), (message) => {
      if ('outcome' in message) return this.#pending.get(message.id)?.(message.outcome);
      const { id, from, name, payload } = message;
      context.publish(adminSubjects.endpoint(from), { id, outcome: attempt(() => answer(name, payload)) });
    });
  }

  call(host: Heartbeat, name: string, payload: unknown, timeoutMs: number): Promise<Outcome> {
    if (this.#pending.size >= maxUnsettled)
      throw new SeamlineError('LimitReached', `${maxUnsettled} asks are unanswered.`);
    const context = this.context;
    const id = ++this.#count;
    return new Promise((resolve) => {
      const settle = (outcome: Outcome): void => {
        context.clock.clearTimeout(timer);
        this.#pending.delete(id);
        resolve(outcome);
      };
      const timer = context.clock.setTimeout(() => {
        settle(failure(new SeamlineError('Timeout', `The host ${quote(host.name)} did not answer ${name} in time.`)));
      }, timeoutMs);
      this.#pending.set(id, settle);
      context.publish(adminSubjects.endpoint(host.id), { id, from: context.id, name, payload } satisfies Message);
    });
  }

  stop(): void {
    this.#stopListening();
    const stopped = failure(new SeamlineError('Stopped', 'The host stopped before the answer came.'));
    for (const settle of this.#pending.values()) settle(stopped);
  }
}
