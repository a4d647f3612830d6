import type { Clock } from '../clock/clock.ts';
import { relayed, type Socket } from './socket.ts';

export interface Lag {
  /** For the round trip. */
  readonly latencyMs: number;
  /** Each way takes up to half of this longer, at random. */
  readonly jitterMs: number;
}

/** Makes a socket feel like one over the internet. Like TCP it keeps order, so a late message holds up the next. */
export function lagged(socket: Socket, { latencyMs, jitterMs }: Lag, clock: Clock, random: () => number): Socket {
  const lane = (): ((run: () => void) => void) => {
    const queue: { readonly at: number; readonly run: () => void }[] = [];
    const deliver = (): void => {
      do queue.shift()!.run();
      while (queue.length > 0 && queue[0].at <= clock.now());
      if (queue.length > 0) clock.setTimeout(deliver, queue[0].at - clock.now());
    };
    return (run) => {
      const delayMs = (latencyMs + random() * jitterMs) / 2;
      if (queue.push({ at: clock.now() + delayMs, run }) === 1) clock.setTimeout(deliver, delayMs);
    };
  };
  const [up, down] = [lane(), lane()];
  return Object.assign(relayed(socket, up), {
    send: (bytes: Uint8Array) => down(() => socket.send(bytes)),
    ping: () => down(() => socket.ping()),
    close: () => down(() => socket.close()),
  });
}
