import { afterEach, expect, test, vi } from 'vitest';
import { Agenda } from '../../runtime/container/agenda.ts';
import { EntityTable } from '../../runtime/entity/entity-table.ts';
import { Ledger } from '../../runtime/ledger/ledger.ts';
import { Post } from '../../runtime/mail/post.ts';
import { Router } from '../../runtime/mail/router.ts';
import { Scene } from '../../runtime/replication/scene.ts';
import { runSeed } from './run.ts';

afterEach(() => vi.restoreAllMocks());

test('a quick range of seeds converges with nothing lost or doubled', { timeout: 240_000 }, async () => {
  let handovers = 0;
  for (let seed = 1; seed <= 40; seed++) {
    const { failures, counts } = await runSeed(seed);
    expect(failures, `seed ${seed}`).toEqual([]);
    handovers += counts.handovers ?? 0;
  }
  expect(handovers).toBeGreaterThan(1000);
});

test('a seed replays exactly', async () => {
  const [first, again, other] = [await runSeed(7), await runSeed(7), await runSeed(8)];
  expect(again).toEqual(first);
  expect(other.digest).not.toBe(first.digest);
});

/** Replaces a method with one that is given the real one. */
function plant(prototype, method, bug) {
  const real = prototype[method];
  vi.spyOn(prototype, method).mockImplementation(function (this: unknown, ...args) {
    return bug((...given) => real.apply(this, given), ...args);
  });
}

const bugs = {
  oneCopy: [
    'a handover leaves before its commit',
    () => {
      let isHandover = false;
      plant(Post.prototype, 'write', (write, to, letter) => {
        isHandover = letter.type === 'handover';
        write(to, letter);
        isHandover = false;
      });
      plant(Ledger.prototype, 'afterCommit', (gate, release, urgent) =>
        isHandover ? queueMicrotask(release) : gate(release, urgent),
      );
    },
  ],
  coins: ['a bounce is dropped', () => plant(Router.prototype, 'bounce', () => {})],
  acknowledged: [
    'a handler’s changes are acknowledged but not journaled',
    () => plant(EntityTable.prototype, 'save', (save, entity) => entity.player || save(entity)),
  ],
  timers: [
    'a timer fires twice',
    () =>
      plant(Agenda.prototype, 'add', (add, entity, item) =>
        [item, ...(item.payload === 3 ? [{ ...item }] : [])].forEach((each) => add(entity, each)),
      ),
  ],
  views: ['a despawn is not passed on', () => plant(Scene.prototype, 'remove', () => {})],
  queues: ['letters are never forgotten', () => plant(Post.prototype, 'acknowledge', () => {})],
} as const;

test.each(Object.entries(bugs))(
  'the checker %s catches a planted bug',
  { timeout: 240_000 },
  async (checker, [_, bug]) => {
    bug();
    const failures: string[] = [];
    for (let seed = 1; seed <= 30 && !failures.some((failure) => failure.startsWith(checker)); seed++) {
      failures.push(...(await runSeed(seed, { convergeSeconds: 6 })).failures);
    }
    expect(failures).toContainEqual(expect.stringMatching(new RegExp(`^${checker}: `)));
  },
);
