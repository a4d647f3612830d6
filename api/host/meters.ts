import type { Meter } from '../../actors/host/meter.ts';
import type { Bus } from '../../transport/bus/bus.ts';

const measures = ['tick', 'commit', 'frame', 'published', 'closed', 'event'] as const satisfies (keyof Meter)[];

/** One meter that feeds two. What neither measures stays left out, and so free. */
export function bothMeters(first: Meter, second: Meter): Meter {
  type Measure = (...values: unknown[]) => void;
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
