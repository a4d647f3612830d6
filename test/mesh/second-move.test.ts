// A container is moved again before the coordinator has heard how its first move went.

import { expect, test } from 'vitest';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { sleep } from '../../transport/clock/clock.ts';
import { onBus, onStore } from '../support/faults.ts';
import { meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

/** A walker on host-1. Its motion is stored only once a second, so it goes back if a move skips the last commit. */
async function walking(wrap) {
  const mesh = await meshOf(meadow(), { hosts: 3, wrap });
  const id = await mesh.spawn(west, 'walker', { velocity: [1, 0, 0] });
  await mesh.move('field-0-0', 'host-1');
  const positions: number[] = [];
  const hosts = new Set<string>();
  const follow = async (ticks: number) => {
    for (let tick = 0; tick < ticks; tick++) {
      await mesh.step(1);
      for (const { entities, ports } of mesh.virtual.serving.flatMap(({ node }) => node.work.simulations)) {
        if (!entities.byId.has(id)) continue;
        positions.push(entities.byId.get(id).position[0]);
        hosts.add(ports.host);
      }
    }
  };
  const order = (host: string) => mesh.ask('mesh', 'sys.move', { container: 'field-0-0', host });
  return { follow, order, positions, hosts };
}

const rising = (positions: number[]) => positions.toSorted((a, b) => a - b);

test('a host that has just taken a container commits it for the next', async () => {
  let isMute = false;
  const { follow, order, positions, hosts } = await walking(
    onBus((bus, { host }) => ({
      publish: (subject, bytes) =>
        (isMute && host === 'host-2' && subject === subjects.coordinator) || bus.publish(subject, bytes),
    })),
  );
  await follow(1);
  isMute = true;
  await order('host-2');
  await follow(10);
  await order('host-3');
  await follow(10);
  expect([...hosts]).toEqual(['host-1', 'host-2', 'host-3']);
  expect(positions).toEqual(rising(positions));
});

test('a host that was still waiting for a container does not give it away', async () => {
  let isSlow = false;
  const slowWrites = onStore((store, { host, clock }) => ({
    async append(journal, ...rest) {
      if (isSlow && host === 'host-1' && journal === containerKey('field-0-0')) await sleep(clock, 400);
      return store.append(journal, ...rest);
    },
  }));
  const lateOrders = onBus((bus, { host, clock }) => ({
    subscribe: (subject, take) =>
      bus.subscribe(subject, (bytes) =>
        host === 'host-2' && isSlow && subject.startsWith(subjects.host(''))
          ? clock.setTimeout(() => take(bytes), 100)
          : take(bytes),
      ),
  }));
  const { follow, order, positions, hosts } = await walking((adapters, host) =>
    lateOrders(slowWrites(adapters, host), host),
  );
  await follow(10);
  isSlow = true;
  await order('host-2');
  await follow(3);
  await order('host-3');
  await follow(40);
  expect([...hosts]).toEqual(['host-1', 'host-3']);
  expect(positions).toEqual(rising(positions));
});
