// An entity that asks once to be teleported into an instance. A trader's ask may be replaced by its next.

import { z } from 'zod';
import { defineEntity } from '../../../api/index.ts';

export const shrine = { scopeKey: 'vault/red', part: 'porch' };

export const pilgrim = defineEntity({ serverState: z.object({ refusals: z.int().default(0) }), messages: { go: {} } });

export const pilgrimRules = {
  spawned: (self) => self.after(self.random() * 8, 'go'),
  messages: { go: (self) => self.teleport(shrine, [0, 0, 0]) },
  teleportFailed(self) {
    self.serverState.refusals++;
  },
};
