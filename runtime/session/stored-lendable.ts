import type { Table } from '../durable/ledger.ts';
import { type EntityRecord, readLent, readStored } from '../entity/record.ts';
import type { Lendable } from '../messaging/lender.ts';
import { kindOf } from '../schema/entity-id.ts';
import type { GameModel } from '../schema/model.ts';

/** A pawn or a companion that is logged out, as its session lends it. */
export function storedLendable(game: GameModel, stored: Table<string, EntityRecord>, id: string): Lendable {
  const record = (): EntityRecord => stored.get(id)!;
  const change = (fields: Partial<EntityRecord>): void => stored.set(id, { ...record(), ...fields });
  return {
    lien: record().traits?.lien,
    isNewborn: false,
    // All of it is migrated, since its waiting messages must be of the same version as the state that comes back.
    read() {
      const { pending, ...sections } = readStored(game, record());
      const { version } = game.world.kinds.get(kindOf(id))!;
      if (version !== (record().version ?? 1)) change({ ...sections, pending, version });
      return { ...sections, version };
    },
    write(lent) {
      const { version, ...sections } = lent;
      change(version === (record().version ?? 1) ? sections : readLent(game, id, lent));
    },
    setLien: (lien) => change({ traits: { ...record().traits, lien } }),
  };
}
