import { expect, test } from 'vitest';
import { as, hall, note, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

test.each([
  ['a nested write', (self) => self.serverState.log.push('x'), /not extensible/],
  ['a write into a vector', (self) => (self.velocity[0] = 7), /self\.velocity\[0\] is read only/],
  ['a value of the wrong type', (self) => (self.state.label = 7), /self\.state\.label: .*expected string/],
  [
    'a field that is not declared',
    (self) => (self.state.lable = 'x'),
    /self\.state\.lable, which is "x", is not in the schema/,
  ],
  ['a position', (self) => (self.position = [1, 1, 1]), /Set velocity, or call self\.teleport/],
  ['a velocity that is not finite', (self) => (self.velocity = [Number.NaN, 0, 0]), /three finite numbers/],
  [
    'a message that does not exist',
    (self) => self.send(self.id, 'stear', [0, 0, 0]),
    /"stear" is not a message of crate.*"steer"/,
  ],
  ['a wrong payload', (self) => self.send(self.id, 'steer', 'north'), /steer's payload: /],
  ['an id that is not one', (self) => self.send('crate:7', 'steer', [0, 0, 0]), /must be an entity's id/],
  ['a promise', () => Promise.resolve(), /returned a promise/],
])('%s fails the handler, and all that it did is undone', async (_, mistake, message) => {
  const mesh = await meshOf(hall(), { hosts: 1 });
  const id = await mesh.spawn(yard, 'crate', { position: [9, 0, 9] });
  await mesh.step(1);
  const before = await mesh.describe(id);
  const script = (self) => {
    note(self, 'written');
    self.velocity = [1, 0, 0];
    self.party = 'joined';
    self.spawn('crate');
    self.after(0, 'steer', [5, 0, 0]);
    return mistake(self);
  };
  await expect(as(mesh, id, script)).rejects.toThrow(message);
  await mesh.step(3);
  expect(await mesh.census()).toEqual([before]);
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('crate.script failed, and what it did was undone')]);
});

test('a self that is kept past its handler cannot write', async () => {
  const mesh = await meshOf(hall(), { hosts: 1 });
  let kept: any;
  await as(mesh, await mesh.spawn(yard, 'crate'), (self) => {
    kept = self;
  });
  expect(() => (kept.state.label = 'late')).toThrow(/only in one of its own handlers/);
  expect({ ...kept.state }).toEqual({ label: '' });
});
