import { expect, test } from 'vitest';
import { FailureDetector } from '../../runtime/placement/failure-detector.ts';

test.each([
  ['all', [700]],
  ['some', [200, 200, 700]],
])('a host gives up a silent one, and no other, when %s of its own ticks are long', (_, gaps) => {
  const detector = new FailureDetector('self', 6);
  let now = 0;
  const hear = (id) => detector.hear({ id, name: id, state: 'Serving', sentAt: now } as any);
  const run = (beats) => {
    for (let beat = 0; beat < beats; beat++) {
      now += gaps[beat % gaps.length];
      detector.echo(now, now);
      hear('self');
      if (beat % 3 === 0) hear('slow');
    }
    return detector.alive.map(({ id }) => id);
  };
  for (const id of ['self', 'slow', 'silent', 'stalled']) hear(id);
  detector.excuse('stalled', 2000);
  expect(run(17)).toEqual(['self', 'silent', 'slow', 'stalled']);
  expect(run(1)).toEqual(['self', 'slow', 'stalled']);
  expect(run(10)).toEqual(['self', 'slow']);
});
