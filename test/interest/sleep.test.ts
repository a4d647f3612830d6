import { defineEntity, defineWorld, grid } from 'seamline';
import { expect, test } from 'vitest';
import { onBus } from '../support/faults.ts';
import { east, meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

const states = async (mesh) => (await mesh.status()).containers.filter(({ id }) => id).map(({ state }) => state);

test('entities at rest write nothing and stream nothing', async () => {
  let [commits, packets] = [0, 0];
  const populate = (container) => {
    for (let index = 0; index < 50; index++) container.spawn('walker', { position: [index - 25, 0, 0] });
  };
  const wrap = onBus((bus) => ({
    publish(subject, bytes) {
      // A watch's renewal is answered with a bare header.
      if (subject.includes('stream') && bytes.length > 12) packets++;
      bus.publish(subject, bytes);
    },
  }));
  const mesh = await meshOf(meadow({}, { populate }), { wrap });
  const { store } = mesh.virtual;
  const append = store.append.bind(store);
  // The coordinator reserves mesh time twice a minute, whatever the entities do.
  store.append = (journal, ...rest) => ((commits += Number(journal !== 'mesh')), append(journal, ...rest));
  const client = await mesh.connect();
  client.input({ x: 0 });
  await mesh.run(5);
  commits = packets = 0;
  await mesh.run(60);
  expect([commits, packets, client.all('walker').length]).toEqual([0, 0, 100]);
  expect(await mesh.ask(west, 'sys.describe')).toMatchObject({ entities: 51, awake: 1 });
});

test('self.sleep stops tick until a message or a timer comes', async () => {
  let ticks = 0;
  const containers = grid({ id: 'room', cells: [1, 1], size: [9, 9, 9] });
  const game = defineWorld({ entities: { cat: defineEntity({ messages: { poke: {} } }) }, containers }).implement({
    entities: {
      cat: {
        spawned: (self) => self.after(2, 'poke'),
        tick(self) {
          if (++ticks % 3 === 0) self.sleep();
        },
        messages: { poke() {} },
      },
    },
  });
  const mesh = await meshOf(game);
  const id = await mesh.spawn('container/room-0-0', 'cat');
  const after = async (seconds) => mesh.run(seconds).then(() => ticks);
  expect([await after(1), (await mesh.describe(id)).asleep, await after(2)]).toEqual([3, true, 6]);
  await mesh.ask(`entity/${id}`, 'poke');
  expect(await after(1)).toBe(9);
});

test.each([
  ['mail', (mesh, id) => mesh.ask(`entity/${id}`, 'add', 1)],
  ['a viewer', (mesh) => mesh.connect()],
  ['an approaching entity', (mesh) => mesh.spawn(west, 'walker', { velocity: [1, 0, 0] })],
  ['its next timer', (mesh) => mesh.run(60)],
])('an unwatched, motionless container unloads, and %s wakes it', async (_, wake) => {
  const mesh = await meshOf(meadow());
  const id = await mesh.spawn(east, 'walker', { state: { count: 3 } });
  const setAt = Math.floor(mesh.now() * 20) / 20;
  await mesh.ask(`entity/${id}`, 'alarm', 105);
  await mesh.run(45);
  expect(await states(mesh)).toEqual(['Unloaded', 'Unloaded']);

  await wake(mesh, id);
  await mesh.run(0.5);
  expect((await states(mesh))[1]).toBe('Running');
  await mesh.run(61);
  expect((await mesh.describe(id)).state.firedAt).toEqual([expect.closeTo(setAt + 105, 3)]);
});

test('one moving entity keeps its neighbours loaded, and not the whole world', async () => {
  const mesh = await meshOf(meadow({ containers: grid({ id: 'field', cells: [5, 1], size: [100, 20, 100] }) }));
  await mesh.spawn(west, 'walker', { velocity: [0.1, 0, 0] });
  await mesh.run(45);
  expect(await states(mesh)).toEqual(['Running', 'Running', 'Unloaded', 'Unloaded', 'Unloaded']);
});
