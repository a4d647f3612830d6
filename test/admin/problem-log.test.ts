import { expect, test } from 'vitest';
import { mergeProblems, ProblemLog } from '../../actors/admin/problem-log.ts';

function logOf(clock = { now: 0 }) {
  const log = new ProblemLog('log', () => ++clock.now);
  const note = (message, address = 'mesh', host?) => log.note({ level: 'error', address, message }, host);
  return { log, note, seen: () => log.list('self').map(({ message, count }) => [message, count]) };
}

test('repeats that differ in ids and numbers are counted together, and other handlers and reasons apart', () => {
  const { note, seen } = logOf();
  note('npc.skill1 failed: npc:01AB has 3 coins');
  note('npc.skill2 failed: npc:01AB has 3 coins');
  note('npc.skill1 failed: no target');
  note('npc.skill1 failed: npc:01XY has -1.5 coins');
  expect(seen()).toEqual([
    ['npc.skill2 failed: npc:01AB has 3 coins', 1],
    ['npc.skill1 failed: no target', 1],
    ['npc.skill1 failed: npc:01XY has -1.5 coins', 2],
  ]);
});

test('the log is bounded, and what players type into one handler pushes out no other problem', () => {
  const { log, note, seen } = logOf();
  note('populate failed: no room');
  for (let length = 1; length <= 1000; length++) note(`player.say failed: ${'a'.repeat(length)}`, `entity/p:${length}`);
  expect(seen().map(([, count]) => count)).toEqual([1, 1, 1, 1, 1, 1, 995]);
  const { message, places } = log.list('self').at(-1)!;
  expect([message.length, places.length, places[0]]).toEqual([500, 5, { address: 'entity/p:1000', host: 'self' }]);
  for (let length = 1; length <= 300; length++) note('b'.repeat(length));
  expect(seen()).toHaveLength(100);
});

test('merged logs add up, and a busy host does not hide a quiet one', () => {
  const clock = { now: 0 };
  const [quiet, busy] = [logOf(clock), logOf(clock)];
  quiet.note('npc.tick failed: lost', 'entity/npc:0', 'quiet');
  for (let index = 1; index <= 20; index++) busy.note('npc.tick failed: lost', `entity/npc:${index}`, 'busy');
  const [group, ...others] = mergeProblems([...busy.log.list(''), ...quiet.log.list('')]);
  expect(others).toEqual([]);
  expect(group).toMatchObject({ count: 21, firstAt: 1, lastAt: 21 });
  expect(group.places.map(({ host }) => host)).toEqual(['busy', 'quiet', 'busy', 'busy', 'busy']);
});
