// Splitting, as a game and a script see it. `npm run typecheck` checks this file; nothing runs it.

import { defineWorld, type PiecePhase, type SplitCandidate } from 'seamline';
import type { TestMesh } from 'seamline/testing';
import { expectTypeOf } from 'vitest';
import type { Contract } from '../../runtime/schema/contract.ts';

const containers = [{ id: 'arena', center: [0, 0, 0], size: [64, 20, 64] }] as const;

defineWorld({
  entities: {},
  containers,
  split(container) {
    expectTypeOf(container).toEqualTypeOf<SplitCandidate>();
    return container.template !== 'duel';
  },
});
// @ts-expect-error it takes a function, not a list of ids
defineWorld({ entities: {}, containers, split: ['arena'] });

declare const mesh: TestMesh<Contract>;

expectTypeOf(await mesh.ask('mesh', 'sys.split', { container: 'arena' })).toEqualTypeOf<string[]>();
expectTypeOf((await mesh.ask('mesh', 'sys.describe')).containers[0].pieces[0].phase).toEqualTypeOf<PiecePhase>();
// @ts-expect-error allow must be given
await mesh.ask('mesh', 'sys.allowSplit', { container: 'arena' });
