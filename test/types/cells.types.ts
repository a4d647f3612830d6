// What a page is told of endless land. `npm run typecheck` checks this file; nothing runs it.

import type { Vec3 } from 'seamline';
import type { Client, DrawnCell } from 'seamline/client';
import { expectTypeOf } from 'vitest';
import type { Contract } from '../../runtime/schema/contract.ts';

declare const client: Client<Contract>;

client.onCell(
  (cell) => {
    expectTypeOf(cell).toEqualTypeOf<DrawnCell>();
    expectTypeOf(cell.center).toEqualTypeOf<Vec3>();
    for (const piece of cell.geometry) {
      if ('heights' in piece) expectTypeOf(piece.heights[0][0]).toEqualTypeOf<number>();
      // @ts-expect-error not every piece is a box
      expectTypeOf(piece.box);
    }
    return () => {};
  },
  { radius: 500 },
);
// @ts-expect-error the option is called radius
client.onCell(() => {}, { viewRadius: 500 });
