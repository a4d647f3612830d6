import { defineEntity, defineWorld, grid } from 'seamline';
import { connect } from 'seamline/client';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { hostForTest } from '../admin/fixtures.ts';
import { until } from '../support/until.ts';
import { natsForTest, streamsForTest } from '../transport/nats-fixtures.ts';

const purse = defineEntity({
  state: z.object({ coins: z.array(z.int()).default([]), passes: z.int().default(0), to: z.string().default('') }),
  messages: { coin: z.int(), passTo: z.string() },
});
const player = defineEntity({ state: z.object({ n: z.int().default(0) }), commands: { inc: { reply: z.int() } } });
const world = defineWorld({
  entities: { purse, player },
  pawn: 'player',
  containers: grid({ id: 'field', cells: [2, 1], size: [100, 20, 100] }),
});
/** Each purse passes on whatever it gets, so at any moment the coins are in flight between two journals. */
const game = world.implement({
  firstJoin: () => ({ container: 'field-0-0' }),
  entities: {
    player: { commands: { inc: (self) => ++self.state.n } },
    purse: {
      messages: {
        coin(self: any, coin) {
          self.state.passes++;
          if (self.state.to) self.send(self.state.to, 'coin', coin);
          else self.state.coins = [...self.state.coins, coin];
        },
        passTo(self, to) {
          self.state.to = to;
        },
      },
    },
  },
});

async function hostOn(servers: string[], name: string) {
  const problems: string[] = [];
  const onProblem = ({ message }) => problems.push(message);
  const host: any = await hostForTest({ name, nats: { servers }, onProblem }, game as any);
  const logged = (words: string): number => problems.filter((message) => message.includes(words)).length;
  return { host, logged };
}

test('two hosts go on from a restored backup, and no coin is lost or doubled', async () => {
  const { servers, nodes } = await natsForTest();
  const both = await Promise.all(['west', 'east'].map((name) => hostOn(servers, name)));
  const [{ host }] = both;
  let isStopped = false;
  void host.stopped.then(() => (isStopped = true));
  const purses: string[] = [];
  for (const [index, { host: owner }] of both.entries()) {
    const container = `field-${index}-0`;
    await until('a move', () => host.ask('mesh', 'sys.move', { container, host: owner.name }).then(() => true));
    purses.push((await host.ask(`container/${container}`, 'sys.spawn', { kind: 'purse' })).id);
  }
  const ask = (id: string, name: string, payload?: unknown) =>
    until(`an answer to ${name}`, async () => ({ value: await host.ask(`entity/${id}`, name, payload) }));
  const stateOf = async (id: string) => (await ask(id, 'sys.describe')).value.state;
  const morePasses = async (): Promise<void> => {
    const { passes } = await stateOf(purses[0]);
    await until('coins to change hands', async () => (await stateOf(purses[0])).passes > passes + 100);
  };
  await Promise.all([ask(purses[0], 'passTo', purses[1]), ask(purses[1], 'passTo', purses[0])]);
  const coins = Array.from({ length: 20 }, (_, index) => index);
  for (const coin of coins) await host.ask(`entity/${purses[coin % 2]}`, 'coin', coin);
  const client = await connect(world, { url: `${both[1].host.url}/play` });
  onTestFinished(() => client.close());
  client.onError(() => {});
  expect(await client.command('inc')).toBe(1);

  const restore = await nodes[0].backUp();
  expect(await client.command('inc')).toBe(2);
  await morePasses();
  expect(both.map(({ logged }) => logged('gone back in time'))).toEqual([0, 0]);
  await restore();
  await until('both hosts to say so', () => both.every(({ logged }) => logged('gone back in time') > 0));

  await morePasses();
  expect(await client.command('inc')).toBe(2);
  for (const id of purses) await ask(id, 'passTo', '');
  const held = async () =>
    (await Promise.all(purses.map(stateOf))).flatMap((state) => state.coins).sort((a, b) => a - b);
  await expect.poll(held, { timeout: 20_000 }).toEqual(coins);
  await until('both hosts', async () => (await both[1].host.ask('mesh', 'sys.describe')).hosts.length === 2);
  expect(isStopped).toBe(false);
  await host.stop();
  expect(isStopped).toBe(true);
  const left = await until('the heir', () =>
    Promise.all(purses.map((id) => both[1].host.ask(`entity/${id}`, 'sys.describe'))),
  );
  expect(left.flatMap(({ state }) => state.coins)).toHaveLength(coins.length);
}, 120_000);

test('a host does not start an empty world beside one whose stream is gone', async () => {
  const { servers } = await natsForTest();
  const { logged } = await hostOn(servers, 'old');
  expect(logged('the world starts empty')).toBe(1);
  const streams = await streamsForTest(servers);
  await streams.delete('seamline-default');
  await expect(hostOn(servers, 'new')).rejects.toThrow('is gone, though hosts of its mesh are running');
  await until('the old host to say so', () => logged('is gone or has been emptied'));
  expect(await streams.names().next()).toEqual([]);
});
