import type { Ledger } from '../durable/ledger.ts';
import type { Message } from './message.ts';
import { fitsRun, Outgoing } from './outgoing.ts';
import { weightOf } from './weight.ts';

/** A run that the running handler is still adding to. */
interface Draft {
  readonly messages: Message[];
  bytes: number;
}

/**
 * Keeps one entity's messages to another in order. Two envelopes may take different ways to an entity that moves, so a
 * pair has one run of messages in flight, in one envelope. Later ones wait here until that run has been delivered.
 */
export class Sequencer {
  readonly outgoing: Outgoing;
  /** By sender and receiver. */
  #drafts: Map<string, Draft> | undefined;

  constructor(
    ledger: Ledger,
    private readonly dispatch: (run: readonly Message[]) => void,
  ) {
    this.outgoing = new Outgoing(ledger);
  }

  /** For a message with a sender. It leaves with the next `flush` at the soonest. */
  add(message: Message): void {
    const { to } = message;
    const from = message.from!;
    const key = `${from.length} ${from}${to}`;
    if (!this.outgoing.has(from, to)) {
      this.outgoing.add({ from, to });
      (this.#drafts ??= new Map()).set(key, { messages: [], bytes: 0 });
    }
    const draft = this.#drafts?.get(key);
    if (draft && fitsRun(draft.messages.length, draft.bytes, message)) {
      draft.messages.push(message);
      draft.bytes += weightOf(message);
      return;
    }
    // A smaller message must not get into the run ahead of this one.
    if (draft) draft.bytes = Infinity;
    this.outgoing.add(message);
  }

  /** Call it after a handler's last message, so that what it sent to one entity arrives together. */
  flush(): void {
    const drafts = this.#drafts;
    if (!drafts) return;
    this.#drafts = undefined;
    for (const { messages } of drafts.values()) this.dispatch(messages);
  }

  /** The pair's run has been delivered, or has bounced. */
  release(from: string, to: string): void {
    const run = this.outgoing.takeRun(from, to);
    if (run.length > 0) this.dispatch(run);
  }
}
