// Faults in the runtime's own parts, which no game can cause, so the tests plant them.

import { expect, test, vi } from 'vitest';
import { Planner } from '../../runtime/placement/planner.ts';
import { door, hall } from '../support/hall.ts';
import { meadow, west } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';

const fault = () => {
  throw new Error('planted');
};

test.each(['container', 'link', 'scope', 'session', 'coordinator'])(
  'a %s actor that fails is started again, and its host goes on',
  async (type) => {
    const mesh = await meshOf(hall(), { hosts: 1 });
    const { work } = mesh.virtual.host('host-1').node;
    await mesh.connect({ identity: 'ann' });
    const bystander = await mesh.connect({ identity: 'bob' });
    await mesh.ask(door, 'sys.open', { party: 'a' });
    await mesh.run(2);
    const actor = work.actors.find(({ logic }) => logic.id === type);
    // An event that throws when it is read fails the machine just as an action that throws does.
    actor.send(Object.defineProperty({}, 'type', { get: fault }));
    await mesh.run(4);
    if (type === 'session') await mesh.connect({ identity: 'ann' });

    expect(actor.getSnapshot().status).toBe('error');
    expect(mesh.takeProblems()[0]).toBe('Its state machine failed: planted');
    expect(work.actors.filter(({ id }) => id === actor.id).map((next) => next.getSnapshot().status)).toEqual([
      'active',
    ]);
    expect([work.state, bystander.status]).toEqual(['Serving', 'playing']);
    expect(await mesh.ask(door, 'sys.describe', { party: 'a' })).toMatchObject({ state: 'Open' });
  },
);

test.each<[string, (work) => unknown]>([
  ['the gateway', ({ gateway }) => vi.spyOn(gateway, 'poll').mockImplementation(fault)],
  ['the stream subscriptions', ({ context }) => vi.spyOn(context.subscriptions, 'poll').mockImplementation(fault)],
  ['the lease reconciler', ({ reconciler }) => vi.spyOn(reconciler, 'poll').mockImplementation(fault)],
  ['the frames', ({ gateway }) => vi.spyOn(gateway, 'expectFrames').mockImplementation(fault)],
  ['a heartbeat', ({ coordinator }) => vi.spyOn(coordinator, 'isClaiming', 'get').mockImplementationOnce(fault)],
  ['a listener', ({ context }) => (context.news.listen(fault), context.news.tell())],
  ['the planner', () => vi.spyOn(Planner.prototype, 'place').mockImplementationOnce(fault)],
])('a throw in %s is reported, and costs no tick', async (_, plant) => {
  const mesh = await meshOf(meadow(), { hosts: 1 });
  const id = await mesh.spawn(west, 'walker', { velocity: [0, 0, 1] });
  plant(mesh.virtual.host('host-1').node.work);
  await mesh.run(4);
  expect((await mesh.describe(id)).position[2]).toBeCloseTo(4, 3);
  expect((await mesh.status()).coordinator).toBe('host-1');
  expect(mesh.takeProblems()[0]).toMatch(/planted$/);
});
