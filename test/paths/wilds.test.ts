import { defineEntity, defineWorld } from 'seamline';
import { expect, test } from 'vitest';
import { meshOf } from '../support/mesh.ts';
import { flat, gapTo } from './course.ts';

const heightAt = (x: number, z: number) => 2 * Math.sin(x / 11) + 2 * Math.cos(z / 9);
const heightsOf = ([x, , z]: readonly number[]) =>
  Array.from({ length: 65 }, (_, row) =>
    Array.from({ length: 65 }, (_, column) => heightAt(x + 2 * column - 64, z + 2 * row - 64)),
  );

test.each([0, 39_063])(
  'a wolf in endless hills gets round a fence to a player in the next cell, at column %i',
  async (column) => {
    const border = 128 * column + 64;
    const fence = { box: [0.3, 12, 16], position: [border + 1, 0, 0] };
    const [trail, bites, populated]: any[][] = [[], [], []];
    const game = defineWorld({
      pawn: 'player',
      endless: {
        id: 'wild',
        size: [128, 512, 128],
        activeRadius: 30,
        geometry: ({ center }) => [{ heights: heightsOf(center), size: [128, 128], position: center }],
      },
      interest: { viewRadius: 30 },
      entities: {
        player: defineEntity({ body: { type: 'character', radius: 0.4, height: 1.8 }, messages: { bitten: {} } }),
        fence: defineEntity({ body: { type: 'static', box: [0.3, 12, 16] } }),
        wolf: defineEntity({ body: { type: 'character', radius: 0.4, height: 1 }, messages: { think: {} } }),
      },
    }).implement({
      firstJoin: () => ({ container: `wild-${column + 1}-0`, position: [-56, 10, 0] }),
      populate(cell) {
        populated.push(cell.id);
        if (cell.id === `wild-${column}-0`) cell.spawn('wolf', { position: [56, 20, 0] });
        else cell.spawn('fence', { position: [-63, 0, 0] });
      },
      entities: {
        player: { messages: { bitten: (self) => void bites.push(self.position) } },
        wolf: {
          spawned: (self) => self.every(0.5, 'think'),
          tick: (self) => void trail.push(self.position),
          messages: {
            think(self) {
              const [prey] = self.near('player', 25);
              if (prey) self.walkTo(prey.position, 5);
              for (const close of self.near('player', 1.5)) self.send(close.id, 'bitten');
            },
          },
        },
      },
    });
    const mesh = await meshOf(game);
    await mesh.connect();
    await mesh.until(() => bites.length > 1, 12);
    expect(flat(trail.at(-1), bites[0])).toBeLessThan(0.1);
    expect(Math.min(...trail.map((point) => gapTo(fence, point)))).toBeGreaterThan(0.3);
    expect(populated).toHaveLength(2);
  },
);
