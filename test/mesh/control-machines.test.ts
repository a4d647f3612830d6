import { expect, test, vi } from 'vitest';
import { createActor, waitFor } from 'xstate';
import { coordinatorMachine } from '../../actors/coordinator/coordinator-machine.ts';
import { hostMachine } from '../../actors/host/host-machine.ts';
import { Fenced } from '../../transport/store/journal.ts';

function standby(claim: () => Promise<void>) {
  const work = { claim, lead: vi.fn(), standDown: vi.fn(), report: vi.fn() };
  const actor = createActor(coordinatorMachine, { input: { work: work as never, vacantBeats: 0 } }).start();
  const beatsToClaim = (rank: number): number => {
    let beats = 0;
    for (; actor.getSnapshot().matches({ Standby: 'Listening' }); beats++)
      actor.send({ type: 'vacancy', rank, now: 0 });
    return beats;
  };
  return { actor, work, beatsToClaim };
}

test('a standby gives each host before it three heartbeats, counted afresh once somebody has led', async () => {
  const { actor, work, beatsToClaim } = standby(async () => {});
  actor.send({ type: 'vacancy', rank: 2, now: 0 });
  actor.send({ type: 'filled' });
  expect(beatsToClaim(2)).toBe(7);
  await waitFor(actor, (snapshot) => snapshot.matches('Leading'));
  expect(work.lead).toHaveBeenCalledOnce();
});

test.each([
  ['a rival', new Fenced(), 1, 0],
  ['a fault', new Error('no disk'), 11, 1],
])('a claim lost to %s is reported and waited out only if it was a fault', async (_, error, beats, reports) => {
  const { actor, work, beatsToClaim } = standby(() => Promise.reject(error));
  beatsToClaim(0);
  await waitFor(actor, (snapshot) => snapshot.matches({ Standby: 'Listening' }));
  expect(work.report).toHaveBeenCalledTimes(reports);
  expect(beatsToClaim(0)).toBe(beats);
});

test('a host sends its clients away after 50 heartbeats cut off, and can be closed from any state', () => {
  const work = { join() {}, serve() {}, stop: vi.fn(), gateway: { setCutOff: vi.fn() } };
  const actor = createActor(hostMachine, { input: { work: work as never } }).start();
  actor.send({ type: 'joined' });
  for (let beat = 1; beat < 50; beat++) actor.send({ type: 'cutOff', beats: 1 });
  expect(work.gateway.setCutOff).not.toHaveBeenCalled();
  actor.send({ type: 'cutOff', beats: 1 });
  actor.send({ type: 'reconnected' });
  actor.send({ type: 'cutOff', beats: 1 });
  expect(work.gateway.setCutOff.mock.calls).toEqual([[true], [false]]);
  expect(actor.getSnapshot().value).toBe('Serving');
  actor.send({ type: 'close' });
  expect(actor.getSnapshot().value).toBe('Stopped');
  expect(work.stop).toHaveBeenCalledOnce();
});
