import type { Vec3 } from 'seamline';
import type { Client } from 'seamline/client';
import { type Dungeon, door } from '../world.ts';

const pixelsPerMetre = 24;

/** Draws the player's own scope from above: the dungeon, or their party's vault. */
export function drawEachFrame(client: Client<Dungeon>, canvas: HTMLCanvasElement): void {
  const pen = canvas.getContext('2d')!;
  const onCanvas = ([x, , z]: Vec3): [number, number] => [
    canvas.width / 2 + x * pixelsPerMetre,
    canvas.height / 2 + z * pixelsPerMetre,
  ];

  function box(colour: string, [x, y, z]: Vec3, width: number, depth: number): void {
    pen.fillStyle = colour;
    pen.fillRect(...onCanvas([x - width / 2, y, z - depth / 2]), width * pixelsPerMetre, depth * pixelsPerMetre);
  }

  function mark(entity: { scopeKey: string; position: Vec3 }, colour: string, size: number, label: string): void {
    if (entity.scopeKey !== client.me.scopeKey) return;
    box(colour, entity.position, size, size);
    const [left, top] = onCanvas(entity.position);
    pen.fillText(label, left, top - size * pixelsPerMetre);
  }

  function draw(): void {
    const isInVault = client.me.scopeKey !== '';
    pen.clearRect(0, 0, canvas.width, canvas.height);
    if (isInVault) {
      box('#3a3020', [0, 0, 5], 12, 10);
    } else {
      box('#2b2833', [-10, 0, 0], 20, 20);
      box('#222d2b', [10, 0, 0], 20, 20);
    }
    box(isInVault || client.windows.length > 0 ? 'gold' : '#7a5230', isInVault ? [0, 0, 0] : door, 2, 0.3);
    for (const goblin of client.all('goblin')) {
      if (goblin.state.health > 0) mark(goblin, '#7fc65a', 1, `Goblin ${goblin.state.health}`);
    }
    for (const loot of client.all('loot')) mark(loot, 'gold', 0.5, loot.state.item);
    for (const player of client.all('player')) {
      mark(
        player,
        player.id === client.me.id ? 'white' : 'skyblue',
        0.8,
        `${player.state.name} ${player.state.health}`,
      );
    }
    requestAnimationFrame(draw);
  }

  pen.font = '13px system-ui';
  pen.textAlign = 'center';
  draw();
}
