import type { Client } from 'seamline/client';
import { recipientFor } from '../recipient.ts';
import type { Town } from '../world.ts';
import { showNotice } from './hud.ts';

const outcomes = {
  given: 'You handed over a coin.',
  noCoins: 'You have no coins. Stand in the crowd, and someone will spare one.',
  outOfReach: 'Nobody is within reach.',
};

async function give(client: Client<Town>): Promise<void> {
  const recipient = recipientFor(client);
  showNotice(outcomes[recipient ? await client.command('give', { to: recipient.id }) : 'outOfReach']);
}

export function bindControls(client: Client<Town>): void {
  const held = new Set<string>();
  addEventListener('keydown', ({ code, repeat }) => {
    held.add(code);
    if (code === 'KeyE' && !repeat) give(client).catch((error: Error) => showNotice(error.message));
  });
  addEventListener('keyup', ({ code }) => held.delete(code));
  // A key that is let go in another tab sends no keyup to this one.
  addEventListener('blur', () => held.clear());

  const isDown = (...codes: string[]): number => Number(codes.some((code) => held.has(code)));
  client.input(() => ({
    forward: isDown('KeyW', 'ArrowUp') - isDown('KeyS', 'ArrowDown'),
    left: isDown('KeyA') - isDown('KeyD'),
    turn: isDown('ArrowLeft') - isDown('ArrowRight'),
  }));
}
