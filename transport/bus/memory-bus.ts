import type { Clock } from '../clock/clock.ts';
import type { Bus, Receive } from './bus.ts';
import { checkMessageSize, checkSubject, subjectCache } from './subject.ts';

/** Messages that one turn may queue. More are dropped, as a broker drops for a slow consumer. */
export const maxQueuedMessages = 1 << 20;

interface Subscription {
  readonly subject: string;
  readonly receive: Receive;
  active: boolean;
}

interface Message {
  readonly subscriptions: readonly Subscription[];
  readonly bytes: Uint8Array;
}

/**
 * The broker of an embedded mesh. A message goes, uncopied, to those who subscribed before it was published and
 * still do, in the order that they subscribed. All messages share one queue, so a run can be repeated exactly.
 */
export class MemoryBroker {
  readonly #clock: Clock;
  /** The lists are replaced and never changed, since queued messages hold on to them. */
  readonly #subscriptions = new Map<string, readonly Subscription[]>();
  readonly #checkUnheard = subjectCache(() => true);
  #queue: Message[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  connect(): Bus {
    const own = new Set<Subscription>();
    let closed = false;
    return {
      publish: (subject, bytes) => {
        if (!closed) this.#publish(subject, bytes);
      },
      subscribe: (subject, receive) => {
        checkSubject(subject);
        if (closed) return () => {};
        const subscription: Subscription = { subject, receive, active: true };
        own.add(subscription);
        this.#subscriptions.set(subject, [...(this.#subscriptions.get(subject) ?? []), subscription]);
        return () => {
          if (own.delete(subscription)) this.#end(subscription);
        };
      },
      close: () => {
        closed = true;
        for (const subscription of own) this.#end(subscription);
        own.clear();
        return Promise.resolve();
      },
    };
  }

  #publish(subject: string, bytes: Uint8Array): void {
    checkMessageSize(subject, bytes);
    const subscriptions = this.#subscriptions.get(subject);
    if (subscriptions === undefined) {
      this.#checkUnheard(subject);
    } else if (this.#queue.length < maxQueuedMessages) {
      if (this.#queue.push({ subscriptions, bytes }) === 1) this.#clock.soon(this.#flush);
    }
  }

  #end(subscription: Subscription): void {
    subscription.active = false;
    const rest = this.#subscriptions.get(subscription.subject)!.filter((other) => other !== subscription);
    if (rest.length > 0) this.#subscriptions.set(subscription.subject, rest);
    else this.#subscriptions.delete(subscription.subject);
  }

  readonly #flush = (): void => {
    // Replies wait for the next flush, so that two chatty actors cannot starve timers and sockets.
    const messages = this.#queue;
    this.#queue = [];
    for (const { subscriptions, bytes } of messages) {
      for (const subscription of subscriptions) {
        try {
          if (subscription.active) subscription.receive(bytes);
        } catch (error) {
          // One receiver's fault must surface, but not cost the others their messages.
          this.#clock.soon(() => {
            throw error;
          });
        }
      }
    }
  };
}
