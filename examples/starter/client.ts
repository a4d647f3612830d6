import { connect } from 'seamline/client';
import { world } from './world.ts';

const status = document.querySelector('#status')!;
const scores = document.querySelector('#scores')!;
const nameField = document.querySelector('input')!;
const canvas = document.querySelector('canvas')!;
const pen = canvas.getContext('2d')!;
const pixelsPerMetre = canvas.width / 24;

const onQueue = (position: number): void =>
  void (status.textContent = `The world is full. You are number ${position} in the queue.`);
const client = await connect(world, { url: '/play', reload: true, onQueue }).catch((error: Error) => {
  status.textContent = error.message;
  throw error;
});
status.textContent = client.status;
client.onStatus((now) => (status.textContent = now));
client.onSpeed((speed) => (status.textContent = speed < 1 ? 'The world is crowded, and runs slow.' : client.status));
void client.closed.then(({ message }) => (status.textContent = message));

const held = new Set<string>();
addEventListener('keydown', (event) => {
  if (event.target === nameField) return;
  held.add(event.code);
  if (event.code.startsWith('Arrow')) event.preventDefault();
});
addEventListener('keyup', (event) => held.delete(event.code));
addEventListener('blur', () => held.clear());
const pressed = (...codes: string[]): number => Number(codes.some((code) => held.has(code)));
client.input(() => ({
  x: pressed('ArrowRight', 'KeyD') - pressed('ArrowLeft', 'KeyA'),
  z: pressed('ArrowDown', 'KeyS') - pressed('ArrowUp', 'KeyW'),
}));

client.me.watch('name', (name) => (nameField.value = name));
nameField.addEventListener('change', () => {
  if (!nameField.reportValidity()) return;
  void client.command('rename', nameField.value);
  nameField.blur();
});

client.onEnter('player', (player) => {
  const row = scores.appendChild(document.createElement('li'));
  const show = (): void => void (row.textContent = `${player.state.name}: ${player.state.score}`);
  player.watch('name', show);
  player.watch('score', show);
  return () => row.remove();
});

function dot([x, , z]: readonly number[], radius: number, colour: string, label = ''): void {
  const left = canvas.width / 2 + x * pixelsPerMetre;
  const top = canvas.height / 2 + z * pixelsPerMetre;
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(left, top, radius * pixelsPerMetre, 0, 2 * Math.PI);
  pen.fill();
  pen.fillText(label, left, top - 18);
}

function draw(): void {
  pen.clearRect(0, 0, canvas.width, canvas.height);
  for (const coin of client.all('coin')) dot(coin.position, 0.3, 'gold');
  for (const player of client.all('player')) {
    dot(player.position, 0.5, player.id === client.me.id ? 'white' : 'skyblue', player.state.name);
  }
  requestAnimationFrame(draw);
}

pen.font = '14px system-ui';
pen.textAlign = 'center';
draw();
