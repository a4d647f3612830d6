import type { Line } from '../../transport/admin/line.ts';
import type { Clock } from '../../transport/clock/clock.ts';
import { checkEventType } from './event-publisher.ts';
import type { EventType, Subscribed } from './protocol.ts';

/** Much more often than a subscription lapses, because a renewal is also how a host that has just joined hears of it. */
const renewMs = 1000;

export interface Subscriber<E> {
  readonly type: EventType;
  readonly address?: string;
  hear(event: E): void;
  renewed?(subscribed: Subscribed): Promise<void>;
}

/** Resolves once the hosts are sending, with the function that ends the subscription. */
export async function subscribe<E>(line: Line, clock: Clock, subscriber: Subscriber<E>): Promise<() => void> {
  const { type, address } = subscriber;
  let timer: unknown;
  let isStopped = false;
  const stopListening = await line.listen(checkEventType(type), (event) => isStopped || subscriber.hear(event as E));
  const stop = (): void => {
    isStopped = true;
    if (timer !== undefined) clock.clearTimeout(timer);
    stopListening();
  };
  const renew = async (): Promise<void> => {
    const subscribed = await line.ask('mesh', 'sys.subscribe', { types: [type], address }, { timeoutSeconds: 3 });
    if (!isStopped) await subscriber.renewed?.(subscribed as Subscribed);
  };
  const renewLater = (): void => {
    // A renewal fails while hosts restart, and the next one takes the subscription up again.
    if (!isStopped) timer = clock.setTimeout(() => void renew().then(renewLater, renewLater), renewMs);
  };
  try {
    await renew();
  } catch (error) {
    stop();
    throw error;
  }
  renewLater();
  return stop;
}
