// What one client can cost the others.

import { expect, test, vi } from 'vitest';
import { PlayerController } from '../../actors/session/player-controller.ts';
import { connectOn } from '../../client/connect.ts';
import { View } from '../../runtime/interest/view.ts';
import { onBus } from '../support/faults.ts';
import { meadow } from '../support/meadow.ts';
import { meshOf } from '../support/mesh.ts';
import { hello, message as encode } from '../support/raw-client.ts';
import { dialRaw } from './raw-socket.ts';

const boom = () => {
  throw new Error('boom');
};

test.each([
  ['its frame', () => vi.spyOn(View.prototype, 'write')],
  ['polling it', () => vi.spyOn(PlayerController.prototype, 'poll')],
  ['its message', () => vi.spyOn(PlayerController.prototype, 'message')],
  ['writing to its socket', (line) => vi.spyOn(line.socket, 'send')],
])('a throw in %s closes one client, and the other misses no frame', async (_, spy) => {
  const mesh = await meshOf(meadow(), { hosts: 1 });
  const [{ client: victim, lines }, bystander] = [await mesh.wire(), await mesh.connect()];
  let frames = 0;
  bystander.onFrame(() => frames++);
  await mesh.step(0);
  frames = 0;
  const spied = spy(lines[0]).mockImplementationOnce(boom as never);
  victim.input({ x: 1 });
  await mesh.run(2);
  spied.mockRestore();
  expect([(await victim.closed).reason, frames]).toEqual(['ServerError', 40]);
  expect(mesh.takeProblems()).toEqual([expect.stringContaining('boom')]);
  expect(await mesh.settle(bystander.command('note', 'fine'))).toBe(1);
});

test('an address that has had its guests gets no new one, but its guests come back', async () => {
  const game = meadow();
  const mesh = await meshOf(game, { hosts: 1 });
  const dialled = (line) => (line.socket.admitGuest = () => false);
  const join = (token?) => mesh.settle(connectOn(mesh.virtual.platform({ dialled }), game.world, { url: '*', token }));
  await expect(join()).rejects.toThrow(/limit of new guests.*guestsPerAddress.*trustProxy/);
  expect(await mesh.census()).toEqual([]);
  expect((await join(mesh.virtual.tokenFor('ann'))).identity).toBe('ann');
});

test('commands that nobody answers are repeated a few at a time, and only so many bytes are taken', async () => {
  let [isDeaf, bytes] = [false, 0];
  const wrap = onBus((bus) => ({
    publish(subject, message) {
      if (isDeaf && message.length > 60_000) bytes += message.length;
      else bus.publish(subject, message);
    },
  }));
  const mesh = await meshOf(meadow(), { wrap });
  await mesh.move('field-0-0', 'host-1');
  const socket = dialRaw(mesh, hello(), 'host-2');
  await mesh.run(1);
  isDeaf = true;
  const send = async (number) => {
    socket.send(encode('command', number, 0, 0, 'note', 'n'.repeat(60_000)));
    await mesh.run(0.25);
  };
  for (let number = 1; number <= 17; number++) await send(number);
  bytes = 0;
  await mesh.run(1);
  expect(Math.round(bytes / 60_000)).toBe(5);
  await send(18);
  expect(socket.notices.at(-1)).toMatchObject({ reason: 'Busy', message: expect.stringContaining('1048576 bytes') });
});
