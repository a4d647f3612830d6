// A few containers are populated with a wall, which keeps switching and changing its length, often to reach over a border.
// Its state says what it should be, so whoever holds that state can tell whether the body agrees.

import { z } from 'zod';
import { defineEntity } from '../../../api/index.ts';
import type { Run } from '../run.ts';
import type { Findings } from '../scenario.ts';

export const wall = defineEntity({
  state: z.object({ length: z.number().default(30), switches: z.int().default(0) }),
  body: { type: 'static', shape: ({ length }) => ({ box: [length, 1, 0.2] }), maxSize: 50 },
  messages: { rework: {} },
});

const shouldBeSolid = ({ switches }): boolean => switches % 2 === 0;

export const wallRules = (misfit: (text: string) => void) => ({
  spawned: (self) => self.every(1, 'rework'),
  messages: {
    rework(self) {
      for (const { id, position, state } of self.near('wall', 45)) {
        const isAt = (beyond) => {
          const from = [position[0] + state.length / 2 + beyond, position[1], position[2]];
          return self.overlap('wall', 0.01, { from }).some((found) => found.id === id);
        };
        if (isAt(-0.1) !== shouldBeSolid(state) || isAt(0.1)) misfit(`${self.id} finds ${id} unlike its state`);
      }
      if (self.random() < 0.5) return void (self.state.length = 2 + 46 * self.random());
      self.state.switches++;
      self.solid = !self.solid;
    },
  },
});

export class Walls {
  readonly #misfits = new Set<string>();
  readonly misfit = (text: string): void => void this.#misfits.add(text);
  readonly verdict = (): string[] => [...this.#misfits];

  constructor(private readonly run: Run) {}

  look(client): void {
    for (const { id, solid, state } of client.all('wall')) {
      this.run.count('wallsSeen');
      if (solid !== shouldBeSolid(state)) this.misfit(`a page holds ${id} unlike its state`);
    }
  }
}

export const wallsStored = ({ stored }: Pick<Findings, 'stored'>): string[] =>
  stored
    .ofKind('wall')
    .filter(({ state, traits }) => !traits?.passable !== shouldBeSolid(state))
    .map(({ id }) => `${id} is stored unlike its state`);
