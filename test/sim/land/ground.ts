// Hills under the land, with a goat that walks and a boulder that is thrown to and fro over its borders.

import { type Cell, defineEntity } from '../../../api/index.ts';

/** Below the players and the wolves, who have no bodies. */
const heightAt = (x: number, z: number) => -4 + Math.sin(x / 9) + 0.5 * Math.cos(z / 13);
const turnMetres = 45;

export function hills({ center, size }: Cell) {
  const along = (index, axis) => center[axis] + (index / 10 - 0.5) * size[axis];
  const heights = Array.from({ length: 11 }, (_, row) =>
    Array.from({ length: 11 }, (_, column) => heightAt(along(column, 0), along(row, 2))),
  );
  return [{ heights, size: [size[0], size[2]] as const, position: center }];
}

export const groundKinds = {
  goat: defineEntity({ body: { type: 'character', radius: 0.4, height: 1 }, messages: { go: {} } }),
  boulder: defineEntity({ body: { radius: 0.5 }, messages: { go: {} } }),
};

export function populateGround(container) {
  if (container.id !== 'wild-0-0') return;
  container.spawn('goat', { position: [15, 0, 8] });
  container.spawn('boulder', { position: [-15, 0, -8] });
}

export function groundRules(fell: (what: string) => void) {
  const rules = (lane: number, rise: number) => ({
    spawned: (self) => self.every(1, 'go'),
    tick({ kind, position: [x, y, z] }) {
      if (y < heightAt(x, z)) fell(`a ${kind} is under the ground`);
    },
    messages: {
      go(self) {
        const [x, , z] = self.position;
        const way = Math.abs(x) > turnMetres ? -Math.sign(x) : Math.sign(self.velocity[0]) || 1;
        self.velocity = [12 * way, rise, lane - z];
      },
    },
  });
  return { goat: rules(8, 0), boulder: rules(-8, 3) };
}
