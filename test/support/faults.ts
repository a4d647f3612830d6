// Ways to get between a virtual host and its clock, bus or store, for `meshOf`'s `wrap`.

import { subjects } from '../../transport/bus/subjects.ts';

const bound = (object, methods) => Object.fromEntries(methods.map((method) => [method, object[method].bind(object)]));

/** `change(bus, context)` gives the methods to replace. */
export const onBus = (change) => (adapters, host) => ({
  ...adapters,
  bus: {
    ...bound(adapters.bus, ['publish', 'subscribe', 'close']),
    ...change(adapters.bus, { host, clock: adapters.clock }),
  },
});

export const onStore = (change) => (adapters, host) => ({
  ...adapters,
  store: {
    ...bound(adapters.store, ['append', 'last', 'read', 'trim', 'remove', 'list', 'close']),
    ...change(adapters.store, { host, clock: adapters.clock }),
  },
});

export const onClock = (change) => (adapters, host) => ({
  ...adapters,
  clock: {
    ...bound(adapters.clock, ['now', 'stopwatch', 'setTimeout', 'clearTimeout', 'soon']),
    ...change(adapters.clock, host),
  },
});

/** Makes what `from` streams to other hosts late by `delay.ms`, which a test may change as it goes. */
export const lateStreams = (from, delay) =>
  onBus((bus, { host, clock }) => ({
    publish: (subject, bytes) =>
      host === from && delay.ms > 0 && subject.startsWith('entity.stream')
        ? clock.setTimeout(() => bus.publish(subject, bytes), delay.ms)
        : bus.publish(subject, bytes),
  }));

/** While `isDeaf(host)`, it loses what is sent to it alone, such as the coordinator's feed. It still hears heartbeats. */
export const deafToOrders = (isDeaf) =>
  onBus((bus, { host }) => ({
    subscribe: (subject, take) =>
      bus.subscribe(subject, (...message) => {
        if (!subject.startsWith(subjects.host('')) || !isDeaf(host)) take(...message);
      }),
  }));
