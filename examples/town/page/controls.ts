import type { Client } from 'seamline/client';
import { recipientFor } from '../recipient.ts';
import type { Town } from '../world.ts';
import { showNotice } from './hud.ts';

const outcomes = {
  given: 'You handed over a coin.',
  noCoins: 'You have no coins. Stand in the crowd, and someone will spare one.',
  outOfReach: 'Nobody is within reach.',
  thrown: '',
  noCrate: 'Stand facing a crate to throw it.',
  boarded: 'You are on the cart. R gets you off.',
  left: '',
  noCart: 'The cart is too far away.',
};

type Outcome = keyof typeof outcomes;

async function give(client: Client<Town>): Promise<Outcome> {
  const recipient = recipientFor(client);
  return recipient ? client.command('give', { to: recipient.id }) : 'outOfReach';
}

const actions: Partial<Record<string, (client: Client<Town>) => Promise<Outcome>>> = {
  KeyE: give,
  KeyF: (client) => client.command('throw'),
  KeyR: (client) => client.command('ride'),
};

export function bindControls(client: Client<Town>): void {
  const held = new Set<string>();
  addEventListener('keydown', ({ code, repeat, ctrlKey, metaKey }) => {
    held.add(code);
    // Ctrl-R and Ctrl-F are the browser's.
    if (repeat || ctrlKey || metaKey) return;
    actions[code]?.(client).then(
      (outcome) => showNotice(outcomes[outcome]),
      (error: Error) => showNotice(error.message),
    );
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
