import { defineEntity, defineWorld, SeamlineError } from 'seamline';
import {
  useAnnouncement,
  useClient,
  useCommand,
  useEntities,
  useEntity,
  useEvent,
  useMe,
  useStatus,
} from 'seamline/react';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { connectOn } from '../../client/connect.ts';
import { useConnectionBy } from '../../client/react/use-connection.ts';
import { meshOf } from '../support/mesh.ts';
import { cleanUp, rendered, renderHook } from './render.ts';

const player = defineEntity({
  state: z.object({ name: z.string().default('') }),
  ownerState: z.object({ gold: z.int().default(10) }),
  input: z.object({ x: z.number() }),
  move: (body, { x }) => void (body.velocity = [x, 0, 0]),
  commands: { rename: z.string(), shout: z.string(), pay: { payload: z.object({ gold: z.int() }), reply: z.int() } },
  events: { said: z.string() },
});
const containers = [{ id: 'field', center: [0, 0, 0], size: [99, 9, 99] }] as const;
const game = defineWorld({ entities: { player }, pawn: 'player', containers, events: { news: z.string() } }).implement({
  firstJoin: () => ({ container: 'field' }),
  entities: {
    player: {
      commands: {
        rename: (self, name) => void (self.state.name = name),
        shout(self, text) {
          self.emit('said', text);
          self.announce('news', text);
        },
        pay(self, { gold }) {
          if (gold > self.ownerState.gold) throw new SeamlineError('Refused', 'Too dear.');
          return (self.ownerState.gold -= gold);
        },
      },
    },
  },
});

afterEach(cleanUp);

async function open() {
  const mesh = await meshOf(game, { hosts: 1 });
  const { client: ada, lines } = await mesh.wire({ identity: 'ada' });
  const run = async (ticks = 5) => {
    await rendered();
    await mesh.step(ticks);
    await rendered();
  };
  const send = async (client, name, payload) => {
    await mesh.settle(client.command(name, payload));
    await run();
  };
  return { mesh, ada, lines, run, send };
}

test('a component renders only when what it selects changes', async () => {
  const { mesh, ada, run, send } = await open();
  const bob = await mesh.connect({ identity: 'bob' });
  await run();
  const hooks = {
    gold: () => useMe(ada, (me: any) => me.ownerState.gold),
    me: () => useMe(ada).state,
    bob: () => useEntity(ada, bob.me.id, ({ state }: any) => ({ names: new Set([state.name]) })),
    names: () => useEntities(ada, 'player', ({ state }: any) => state.name),
    ids: () => useEntities(ada, 'player', ({ id }) => id),
    others: () => useClient(ada, () => ada.all('player').filter(({ id }) => id !== ada.me.id)).length,
    nobody: () => useEntity(ada, null),
  };
  const views = Object.entries(hooks).map(([name, hook]) => [name, renderHook(hook).results] as const);
  const news = () =>
    Object.fromEntries(views.flatMap(([name, results]) => (results.length > 0 ? [[name, results.splice(0)]] : [])));
  expect(news()).toMatchObject({ gold: [10], names: [['', '']], nobody: [undefined] });

  for (const client of [ada, bob]) client.input({ x: 1 });
  await run(30);
  expect(news()).toEqual({});
  await send(ada, 'pay', { gold: 3 });
  expect(news()).toEqual({ gold: [7], me: [{ name: '' }] });
  await send(bob, 'rename', 'Bob');
  expect(news()).toEqual({ bob: [{ names: new Set(['Bob']) }], names: [['', 'Bob']], others: [1] });
  await bob.logout();
  await run();
  expect(news()).toEqual({ bob: [undefined], names: [['']], ids: [[ada.me.id]], others: [0] });
});

test('a selector that differs at each reading renders once a frame', async () => {
  const { ada, run } = await open();
  let readings = 0;
  const view = renderHook(() => useClient(ada, () => readings++));
  await run(1);
  expect(view.results).toHaveLength(2);
});

describe.each([false, true])('with strict mode %s', (strict) => {
  test('a selection follows its props, keeps its identity, and stops at the unmount', async () => {
    const { ada, run, send } = await open();
    const select = vi.fn((me, times) => [me.ownerState.gold * times]);
    const view = renderHook((times) => useMe(ada, (me) => select(me, times)), { strict, props: 1 });
    const first = view.current;
    view.render(1);
    expect(view.current).toBe(first);
    view.render(2);
    expect(view.current).toEqual([20]);
    await send(ada, 'pay', { gold: 1 });
    expect(view.current).toEqual([18]);
    view.unmount();
    select.mockClear();
    await run();
    expect(select).not.toHaveBeenCalled();
  });

  test('each event reaches the latest callback once, until the unmount', async () => {
    const { mesh, ada, run, send } = await open();
    const heard: string[] = [];
    const listen = (label) => {
      useEvent<any, any, any>(ada, 'player', 'said', (text, { id }) => heard.push(`${label} ${text} ${id}`));
      useAnnouncement<any, any>(ada, 'news', (text) => heard.push(`${label} ${text}`));
    };
    const view = renderHook(listen, { strict, props: 'old' });
    const bob = await mesh.connect({ identity: 'bob' });
    await run();
    view.render('new');
    for (const client of [ada, bob]) await send(client, 'shout', 'hi');
    view.unmount();
    await send(bob, 'shout', 'bye');
    expect(heard.sort()).toEqual(['new hi', 'new hi', `new hi ${ada.me.id}`, `new hi ${bob.me.id}`].sort());
  });

  test('a double click sends one command, whether the answer is quick or waits for a reconnection', async () => {
    const { mesh, ada, lines, run } = await open();
    vi.spyOn(performance, 'now').mockImplementation(() => mesh.now() * 1000);
    const view = renderHook(() => ({ ...useCommand<any, any>(ada, 'pay'), status: useStatus(ada) }), { strict });
    const pay = (gold) => view.current.send({ gold });

    const clicks = [pay(1), pay(1)];
    await rendered();
    expect(view.current.pending).toBe(true);
    await run();
    expect(view.current.pending).toBe(false);
    expect(await Promise.all([...clicks, pay(1)])).toEqual(Array(3).fill({ ok: true, reply: 9 }));
    await run(15);
    expect((await mesh.settle(Promise.all([pay(1), pay(2), pay(1)]))).map(({ reply }) => reply)).toEqual([8, 6, 5]);

    mesh.pauseHost('host-1');
    const slow = pay(3);
    await run(20);
    expect(view.current.pending).toBe(true);
    expect(pay(3)).toBe(slow);
    lines.at(-1).close();
    await run(2);
    expect(view.current.status).toBe('reconnecting');
    mesh.resumeHost('host-1');
    await run(90);
    expect([view.current.pending, ada.me.ownerState.gold]).toEqual([false, 2]);
    expect(view.current.status).toBe('playing');
  });

  test('a refusal shows until the next send, or for errorSeconds', async () => {
    const { mesh, ada, run } = await open();
    const view = renderHook((errorSeconds) => useCommand<any, any>(ada, 'pay', { errorSeconds }), {
      strict,
      props: 600,
    });
    expect(await mesh.settle(view.current.send({ gold: 11 }))).toMatchObject({ ok: false, error: { code: 'Refused' } });
    await run();
    expect(view.current).toMatchObject({ pending: false, error: { message: 'Too dear.' } });
    void view.current.send({ gold: 1 });
    await rendered();
    expect(view.current).toMatchObject({ pending: true, error: undefined });
    expect(await view.current.send({ gold() {} })).toMatchObject({ ok: false, error: { code: 'BadValue' } });
    await run();
    expect(view.current.error.code).toBe('BadValue');
    view.render(0);
    await expect.poll(() => view.current.error, { timeout: 30_000 }).toBeUndefined();
  });

  test('a connection plays, resumes, follows its token, tries again, and closes at the unmount', async () => {
    const { mesh, ada, run } = await open();
    const lines: any[] = [];
    const clients: any[] = [];
    const connect = async (world, options) => {
      const client = await connectOn(mesh.virtual.platform({ dialled: (line) => lines.push(line) }), world, options);
      clients.push(client);
      return client;
    };
    const states = () => clients.map(({ identity, status }) => `${identity} ${status}`);
    const [bob, eve] = ['bob', 'eve'].map((name) => mesh.virtual.tokenFor(name));
    const view = renderHook((token) => useConnectionBy(connect, game.world, { url: ['*'], token, loadContent() {} }), {
      strict,
      props: bob,
    });
    await run(30);
    view.render(bob);
    await run();
    expect([states(), ada.all('player').length]).toEqual([['bob playing'], 2]);

    lines.at(-1).close();
    for (let step = 0; step < 90; step++) await run(1);
    const statuses = view.results.map(({ status }) => status).filter((status, at, all) => status !== all[at - 1]);
    expect(statuses).toEqual(['connecting', 'playing', 'reconnecting', 'playing']);

    view.render(eve);
    await run(30);
    expect([states(), view.current.client]).toEqual([['bob closed', 'eve playing'], clients[1]]);
    await mesh.connect({ identity: 'eve' });
    await run();
    expect(view.current).toMatchObject({ status: 'closed', reason: 'Replaced' });
    view.current.retry();
    await run(30);
    expect(view.current.status).toBe('playing');
    view.unmount();
    expect(states()).toEqual(['bob closed', 'eve closed', 'eve closed']);

    const refused = renderHook(() => useConnectionBy(connect, game.world, { url: '*', token: 'forged' }), { strict });
    await run(30);
    expect(refused.current).toMatchObject({ status: 'closed', reason: 'Unauthorized', message: expect.any(String) });
  });
});
