// The game of released/guilds.json, which 0.4.0 wrote by running this file. Its contract must not change.

import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { defineEntity, defineWorld } from 'seamline';
import { z } from 'zod';
import { startTestMesh } from '../../api/testing/test-mesh.ts';
import { VirtualMesh } from '../../api/testing/virtual-mesh.ts';
import { listJournals } from '../../transport/store/store.ts';

export const guildsFile = fileURLToPath(new URL('released/guilds.json', import.meta.url));

/** They were in two shards. The first two share one today, with `unborn`. */
export const stored = ['guild:0', 'guild:20155', 'guild:1', 'guild:11'];
/** The first was only written to, by mail still in flight. The second was disbanded, by an ask with a key. */
export const [unborn, disbanded] = ['guild:39073', 'guild:18'];

function write(self, line) {
  self.state.log = [...self.state.log, line];
  return self.state.log.length;
}

export const guilds = (audit) =>
  defineWorld({
    entities: {
      clerk: defineEntity({ messages: { post: z.string() } }),
      guild: defineEntity({
        keyed: true,
        state: z.object({ log: z.array(z.string()).default([]) }),
        messages: {
          note: { payload: z.string(), reply: z.int() },
          begin: {},
          echo: z.string(),
          disband: { reply: z.int() },
        },
      }),
    },
    tasks: { audit: { payload: z.string(), reply: z.string() } },
    containers: [{ id: 'yard', center: [0, 0, 0], size: [20, 20, 20] }],
  } as any).implement({
    tasks: { audit },
    entities: {
      clerk: {
        messages: {
          post(self, line) {
            for (const id of [...stored, unborn]) self.send(id, 'note', line);
          },
        },
      },
      guild: {
        spawned: (self) => void write(self, 'born'),
        messages: {
          note: write,
          begin(self) {
            self.after(3, 'note', 'soon');
            self.after(100, 'note', 'later');
            self.run('audit', self.id, 'note');
          },
          echo(self, next) {
            self.send(self.id, 'note', 'waiting');
            self.send(next, 'note', 'passed');
          },
          disband(self) {
            self.despawn();
            return self.state.log.length;
          },
        },
      },
    },
  } as any);

/** Its host is killed with timers set, tasks running, messages waiting and mail in flight to and from the shards. */
async function record() {
  const taskKeys = {};
  const game = guilds((id, { key }) => new Promise(() => (taskKeys[id] = key)));
  const virtual = new VirtualMesh(game['~model'], { seed: 1, report: console.error });
  const mesh: any = await startTestMesh(game, virtual, 1, []);
  const clerk = (await mesh.ask('container/yard', 'sys.spawn', { kind: 'clerk' })).id;
  for (const id of [...stored, disbanded]) await mesh.ask(`entity/${id}`, 'note', 'asked', { key: `ask ${id}` });
  await mesh.ask(`entity/${disbanded}`, 'disband', undefined, { key: 'disband' });
  for (const id of stored) await mesh.ask(`entity/${id}`, 'begin');
  for (const [index, id] of stored.entries()) await mesh.ask(`entity/${id}`, 'echo', stored.at(index - 1));
  const { store } = virtual;
  const append = store.append.bind(store);
  store.append = (name, ...rest) => (clerk.endsWith(name) ? append(name, ...rest) : new Promise(() => {}));
  await mesh.ask(`entity/${clerk}`, 'post', 'in flight');
  mesh.killHost('host-1');

  const journals = {};
  for (const name of await listJournals(store)) {
    const entries = await store.read(name, 0, 10_000);
    journals[name] = entries.map(({ sequence, bytes }) => [sequence, Buffer.from(bytes).toString('base64')]);
  }
  const world = { stoppedAtMs: virtual.clock.now(), clerk, taskKeys, journals };
  writeFileSync(guildsFile, JSON.stringify(world), { flag: 'wx' });
}

if (process.argv[1] === import.meta.filename) await record();
