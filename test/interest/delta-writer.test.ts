import { expect, test } from 'vitest';
import { DeltaWriter } from '../../runtime/interest/delta-writer.ts';
import { FrameOpType } from '../../runtime/interest/frame-op.ts';

test('the numbers by which a client knows containers are used again', () => {
  const notes: any[] = [];
  const writer = new DeltaWriter(
    { note: (op) => op[0] === FrameOpType.container && notes.push(op[1]) } as never,
    null!,
  );
  for (let count = 0; count < 3000; count++) writer.introduce({} as never, { place: { whole: {} } } as never);
  expect([notes.length, Math.max(...notes)]).toEqual([3000, 1023]);
});
