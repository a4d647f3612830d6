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
  boarded: 'You are on the cart. The same again gets you off.',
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

/** How far a finger moves for full speed. */
const stickPixels = 60;

/** A drag anywhere on the picture is a stick: up walks, and sideways turns. */
function bindStick(): { forward: number; turn: number } {
  const stick = { forward: 0, turn: 0 };
  const canvas = document.querySelector('canvas')!;
  const push = (pixels: number): number => Math.max(-1, Math.min(1, pixels / stickPixels));
  let start: PointerEvent | undefined;
  canvas.addEventListener('pointerdown', (event) => {
    start = event;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener('pointermove', ({ pointerId, x, y }) => {
    if (pointerId === start?.pointerId) Object.assign(stick, { forward: push(start.y - y), turn: push(start.x - x) });
  });
  canvas.addEventListener('lostpointercapture', ({ pointerId }) => {
    if (pointerId !== start?.pointerId) return;
    start = undefined;
    stick.forward = stick.turn = 0;
  });
  return stick;
}

export function bindControls(client: Client<Town>): void {
  const act = (code: string): void =>
    void actions[code]?.(client).then(
      (outcome) => showNotice(outcomes[outcome]),
      (error: Error) => showNotice(error.message),
    );
  for (const button of document.querySelectorAll('button')) button.addEventListener('click', () => act(button.value));

  const held = new Set<string>();
  addEventListener('keydown', ({ code, repeat, ctrlKey, metaKey }) => {
    held.add(code);
    // Ctrl-R and Ctrl-F are the browser's.
    if (!repeat && !ctrlKey && !metaKey) act(code);
  });
  addEventListener('keyup', ({ code }) => held.delete(code));
  // A key that is let go in another tab sends no keyup to this one.
  addEventListener('blur', () => held.clear());

  const stick = bindStick();
  const isDown = (...codes: string[]): number => Number(codes.some((code) => held.has(code)));
  client.input(() => ({
    forward: isDown('KeyW', 'ArrowUp') - isDown('KeyS', 'ArrowDown') || stick.forward,
    left: isDown('KeyA') - isDown('KeyD'),
    turn: isDown('ArrowLeft') - isDown('ArrowRight') || stick.turn,
  }));
}
