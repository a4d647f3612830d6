// Checked by `npm run typecheck`. The mistakes, with the words of their errors, are in mistakes.test.ts.

import { type ContractOf, defineEntity, defineWorld, edit, type Id, type Self } from 'seamline';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const world = defineWorld({
  pawn: 'player',
  containers: [{ id: 'cave', center: [0, 0, 0], size: [9, 9, 9] }],
  entities: {
    player: defineEntity({ state: z.object({ gold: z.int() }), ownerState: z.object({ bag: z.array(z.string()) }) }),
    chest: defineEntity({ state: z.object({ gold: z.int() }), serverState: z.object({ code: z.string() }) }),
    guild: defineEntity({ keyed: true, state: z.object({ motto: z.string().default('') }) }),
  },
});
declare const self: Self<ContractOf<typeof world>, 'player'>;
declare const keyed: Self<ContractOf<typeof world>, 'guild'>;
declare const [player, chest, name]: [Id<'player'>, Id<'chest'>, string];
declare const either: Id<'player'> | Id<'chest'>;

// The id gives the kind.
expectTypeOf(self.borrow(chest)?.serverState.code).toEqualTypeOf<string | undefined>();
expectTypeOf(self.borrow(`guild:${name}`)!.state.motto).toEqualTypeOf<string>();
expectTypeOf(self.borrow('guild:owls')!.id).toEqualTypeOf<Id<'guild'>>();
edit(keyed.borrow(player)!.ownerState, 'bag', (bag) => expectTypeOf(bag).toEqualTypeOf<string[]>());

// A union has what its kinds share, and `kind` narrows it.
const one = self.borrow(either)!;
one.state.gold++;
expectTypeOf(one.kind).toEqualTypeOf<'player' | 'chest'>();
if (one.kind === 'chest') expectTypeOf(one.serverState.code).toEqualTypeOf<string>();

// A list.
expectTypeOf(self.borrow([chest, chest]).map((each) => each?.kind)).toEqualTypeOf<('chest' | undefined)[]>();
expectTypeOf(self.borrow([either].concat(either))[0]!.kind).toEqualTypeOf<'player' | 'chest'>();
const [buyer, box, guild] = self.borrow([player, chest, `guild:${name}`]);
expectTypeOf(buyer!.kind).toEqualTypeOf<'player'>();
expectTypeOf(box!.serverState.code).toEqualTypeOf<string>();
expectTypeOf(guild!.state.motto).toEqualTypeOf<string>();
