import type { Meter } from '../../actors/shared/meter.ts';
import { messageOf, type Problem } from '../../runtime/base/error.ts';
import type { Bus } from '../../transport/bus/bus.ts';

const measures = ['tick', 'commit', 'frame', 'published', 'closed', 'event'] as const satisfies (keyof Meter)[];

type Measure = (...values: unknown[]) => void;

const meterOf = (measureOf: (name: keyof Meter) => Measure | undefined): Meter =>
  Object.fromEntries(measures.map((name) => [name, measureOf(name)]));

/** A user's meter is called in the middle of ticks and commits, which must not fail with it. */
export const guardedMeter = (meter: Meter, report: (problem: Problem) => void): Meter =>
  meterOf((name) => {
    if (!meter[name]) return undefined;
    return (...values) => {
      try {
        (meter[name] as Measure)(...values);
      } catch (cause) {
        report({ level: 'error', address: 'mesh', message: `meter.${name} failed: ${messageOf(cause)}`, cause });
      }
    };
  });

/** One meter that feeds two. What neither measures stays left out, and so free. */
export const bothMeters = (first: Meter, second: Meter): Meter =>
  meterOf((name) => {
    const [one, other] = [first, second].map((meter) => (meter[name] as Measure | undefined)?.bind(meter));
    if (!one || !other) return one ?? other;
    return (...values) => {
      one(...values);
      other(...values);
    };
  });

export function meteredBus(bus: Bus, meter: Meter): Bus {
  if (!meter.published) return bus;
  return {
    publish(subject, bytes) {
      meter.published!(bytes.length);
      bus.publish(subject, bytes);
    },
    subscribe: (subject, receive) => bus.subscribe(subject, receive),
    close: () => bus.close(),
  };
}
