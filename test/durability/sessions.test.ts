import { expect, test } from 'vitest';
import { isSessionKey } from '../../runtime/base/actor-key.ts';
import { unpack } from '../../transport/wire/pack.ts';
import { storedWorld } from '../sim/census.ts';
import { onBus } from '../support/faults.ts';
import { as, hall, yard } from '../support/hall.ts';
import { meshOf } from '../support/mesh.ts';

test('a session whose host dies with a letter unsent is woken, though its player never returns', async () => {
  let isMute = false;
  const isSessionMail = ({ type, from }: any) => type === 'mail' && isSessionKey(from);
  const wrap = onBus((bus) => ({
    publish: (subject, bytes) =>
      (isMute && subject.includes('inbox') && isSessionMail(unpack(bytes))) || bus.publish(subject, bytes),
  }));
  const mesh = await meshOf(hall(), { wrap });
  await mesh.move('yard', 'host-1');
  const client = await mesh.connect({ host: 'host-2' });
  const pet = await mesh.spawn(yard, 'crate', { position: [0, 0, -4] });
  await as(mesh, client.me.id, (self) => void (self.companions = [pet]));
  const letters = async () => (await storedWorld(mesh.virtual.store)).all('outbox');

  isMute = true;
  await client.logout();
  await mesh.run(2);
  expect(await letters()).toContainEqual(expect.objectContaining({ type: 'whereabouts', id: pet }));
  mesh.killHost('host-2');
  isMute = false;
  await mesh.run(15);
  expect(await letters()).toEqual([]);
});
