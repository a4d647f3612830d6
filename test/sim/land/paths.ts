// Two rovers patrol across a border, and round a gate that opens and shuts in front of a fence.

import { defineEntity } from '../../../api/index.ts';
import type { Findings } from '../scenario.ts';

const posts = [14, 26].map((x) => [x, -4, -20]);
const fence = { x: 18, z: -20, length: 8 };

export interface Patrols {
  readonly isOn: boolean;
  readonly faults: Set<string>;
  arrived(): void;
}

export const pathKinds = {
  rover: defineEntity({}),
  fence: defineEntity({ body: { type: 'static', box: [1, 8, fence.length] } }),
  gate: defineEntity({ body: { type: 'static', box: [1, 8, 3] }, messages: { swing: {} } }),
};

export function populatePaths(container) {
  if (container.id !== 'wild-0-0') return;
  container.spawn('fence', { position: [fence.x, -4, fence.z] });
  container.spawn('gate', { position: [fence.x, -4, fence.z + fence.length / 2 + 1.5] });
  for (const x of [12, 14]) container.spawn('rover', { position: [x, -4, -19] });
}

export function pathRules(patrols: Patrols) {
  const strayed = (what: string) => void patrols.faults.add(what);
  const goOn = (self) => self.walkTo(posts[self.position[0] < fence.x ? 1 : 0], 6);
  return {
    gate: {
      spawned: (self) => self.every(2, 'swing'),
      messages: { swing: (self) => void (self.solid = !self.solid) },
    },
    rover: {
      spawned: goOn,
      tick({ position: [x, , z] }) {
        if (Math.abs(x - fence.x) < 0.5 && Math.abs(z - fence.z) < fence.length / 2) strayed('a rover is in the fence');
      },
      arrived(self, { position }) {
        const [x, , z] = self.position;
        if (Math.hypot(x - position[0], z - position[2]) > 0.01) strayed('a rover arrived short of its goal');
        patrols.arrived();
        goOn(self);
      },
      walkFailed(self, { reason }) {
        // A lasting fault can keep the fence's container from answering, and that is logged.
        if (reason !== 'error') strayed(`a walk failed as ${reason}`);
        goOn(self);
      },
    },
  };
}

/** Each walk's end starts the next, in the same commit. */
export const walking = ({ stored }: Pick<Findings, 'stored'>): string[] =>
  stored.ofKind('rover').flatMap(({ id, traits }) => (traits?.walk ? [] : [`${id} has lost its walk`]));
