// A world that the chaos game cannot share a mesh with.

import { defineWorld, grid } from 'seamline';

export const game = defineWorld({
  tickRate: 20,
  entities: {},
  containers: grid({ id: 'field', cells: [2, 2], size: [30, 20, 30] }),
}).implement({});
