import { expect, test } from 'vitest';
import { Alarms } from '../../runtime/placement/alarms.ts';

test('alarms come due in time, and stay due until they are set again', () => {
  const alarms = new Alarms();
  for (const [key, time] of Object.entries({ a: 0, b: 5000, c: 9e9, d: 5100 })) alarms.set(key, time);
  expect(alarms.dueBy(4700)).toEqual(['a']);
  alarms.set('d', undefined);
  expect(alarms.dueBy(5000)).toEqual(['a', 'b']);
  alarms.set('a', 8e9);
  expect(alarms.dueBy(8e9)).toEqual(['b', 'a']);
});
