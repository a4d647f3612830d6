import { expect, test } from 'vitest';
import { z } from 'zod';
import { defineEntity, defineWorld } from '../../api/index.ts';
import { limits } from '../../runtime/base/limits.ts';
import { storedWorld } from '../sim/census.ts';
import { as, handlers, messages } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

const containers = [{ id: 'inn', center: [0, 0, 0], size: [40, 20, 40] }] as const;

const kind = defineEntity({
  serverState: z.object({ notes: z.int().default(0), gold: z.int().default(0), back: z.int().default(0) }),
  messages: { ...messages, payout: z.int(), note: { payload: z.string(), offline: 'drop' } },
});

async function inn(hooks = {}) {
  const rules = {
    messages: {
      ...handlers,
      payout: (self, gold) => void (self.serverState.gold += gold),
      note: (self) => void (self.serverState.notes += 1),
    },
    undeliverable: (self) => void (self.serverState.back += 1),
  };
  const mesh = await meshOf(
    defineWorld({ pawn: 'player', entities: { player: kind, pet: kind }, containers }).implement({
      firstJoin: () => ({ container: 'inn' }),
      entities: { player: { ...rules, ...hooks }, pet: rules },
    } as any),
  );
  const client = await mesh.connect({ identity: 'ann' });
  const [pet, crier] = [await mesh.spawn('container/inn', 'pet'), await mesh.spawn('container/inn', 'pet')];
  await as(mesh, client.me.id, (self) => void (self.companions = [pet]));
  const stateOf = async (id) => (await mesh.describe(id)).serverState;
  async function logIn() {
    await mesh.connect({ identity: 'ann' });
    await mesh.run(2);
  }
  return { mesh, client, pawn: client.me.id as string, pet, crier, stateOf, logIn };
}

test.each(['pawn', 'pet'] as const)('notes to a %s that is logged out leave room for a payout', async (who) => {
  const { mesh, client, crier, stateOf, logIn, [who]: to } = await inn();
  await as(mesh, crier, (self) => self.send(to, 'note', 'while online'));
  await mesh.step(2);
  await client.logout();
  await as(mesh, crier, (self) => {
    for (let count = 0; count < limits.pendingPerEntity; count++) self.send(to, 'note', 'while offline');
    self.send(to, 'payout', 5);
  });
  await mesh.run(2);
  await expect(mesh.ask(`entity/${to}`, 'note', 'by a script')).rejects.toMatchObject({
    code: 'Offline',
    message: expect.stringContaining('note was dropped'),
  });
  await logIn();
  expect(await stateOf(to)).toMatchObject({ notes: 1, gold: 5 });
  expect(await stateOf(crier)).toMatchObject({ back: 0 });
  expect((await storedWorld(mesh.virtual.store)).all('dead')).toEqual([]);
});

test('a note that is waiting when its pawn leaves is dropped, and a timer of that name is kept', async () => {
  const { mesh, client, pawn, pet, stateOf, logIn } = await inn({
    logout(self) {
      for (const to of [self.id, ...self.companions]) {
        self.send(to, 'note', 'waiting');
        self.send(to, 'payout', 5);
      }
      self.after(1, 'note', 'a timer');
    },
  });
  await client.logout();
  await mesh.run(2);
  await logIn();
  expect(await stateOf(pawn)).toEqual({ notes: 1, gold: 5, back: 0 });
  expect(await stateOf(pet)).toEqual({ notes: 0, gold: 5, back: 0 });
});

test.each([
  [{ messages: { note: { offline: 'keep' } } }, /messages.note.offline must be 'drop' or left out, but it is "keep"/],
  [{ commands: { wave: { offline: 'drop' } } }, /commands.wave has no field "offline"/],
])('offline is refused where it means nothing: %j', (spec, error) => {
  expect(() => defineWorld({ pawn: 'player', entities: { player: defineEntity(spec as any) }, containers })).toThrow(
    error,
  );
});
