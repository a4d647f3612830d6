// Checked by `npm run typecheck`.

import { z } from 'zod';
import { defineEntity, type Query } from '../../api/index.ts';

defineEntity({ state: z.object({ coins: z.int() }), search: { index: ['coins'] } });
// @ts-expect-error The option is called index.
defineEntity({ search: { indexes: ['coins'] } });

export async function richest(query: Query): Promise<number> {
  const [{ coins }] = await query<{ coins: number }>('select coins from player where id = any($1)', [['a', 'b']]);
  const [untyped] = await query('select 1 as one');
  // @ts-expect-error A column is unknown until the caller says what it is.
  const one: number = untyped.one;
  // @ts-expect-error An object is no parameter.
  await query('select $1', [{ coins }]);
  return coins + one;
}
