import type { Meter } from '../../actors/shared/meter.ts';
import { messageOf, type Problem } from '../../runtime/base/error.ts';
import type { Bus } from '../../transport/bus/bus.ts';

const measures = ['tick', 'commit', 'frame', 'published', 'closed', 'event'] as const satisfies (keyof Meter)[];

type Measure = (...values: unknown[]) => void;

/** A user's meter is called in the middle of ticks and commits, which must not fail with it. */
export function guardedMeter(meter: Meter, report: (problem: Problem) => void): Meter {
  const guarded = measures
    .filter((name) => meter[name])
    .map((name) => {
      const measure: Measure = (...values) => {
        try {
          (meter[name] as Measure)(...values);
        } catch (cause) {
          report({ level: 'error', address: 'mesh', message: `meter.${name} failed: ${messageOf(cause)}`, cause });
        }
      };
      return [name, measure];
    });
  return Object.fromEntries(guarded) as Meter;
}

/** One meter that feeds two. What neither measures stays left out, and so free. */
export function bothMeters(first: Meter, second: Meter): Meter {
  const joined = measures.map((name) => {
    const [one, other] = [first, second].map((meter) => (meter[name] as Measure | undefined)?.bind(meter));
    const both: Measure = (...values) => {
      one!(...values);
      other!(...values);
    };
    return [name, one && other ? both : (one ?? other)];
  });
  return Object.fromEntries(joined) as Meter;
}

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
