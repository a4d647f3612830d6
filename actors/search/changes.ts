import type { Changes, Row } from '../../runtime/durable/ledger.ts';
import { type EntityRecord, sections } from '../../runtime/entity/record.ts';
import { kindOf } from '../../runtime/schema/entity-id.ts';
import type { WorldModel } from '../../runtime/schema/model.ts';
import type { Envelope } from '../../runtime/simulation/envelope.ts';
import type { JournalObserver } from '../../transport/store/journal.ts';

/** Where containers and sessions keep their entities. */
export const entityTables = ['entities', 'stored'];

export const entitiesIn = (envelope: Envelope | undefined): readonly EntityRecord[] =>
  envelope?.type === 'handover' || envelope?.type === 'bequest' ? envelope.entities : [];

type Shown = Pick<EntityRecord, 'id' | (typeof sections)[number]>;

/** Tells which of a journal's commits change a row. State is replaced and never altered, so identity shows a change. */
export function watchJournal(world: WorldModel, changed: () => void): JournalObserver {
  const shown = new Map<Row[1], Shown>();
  const isSearched = ({ id }: Shown): boolean => world.kinds.get(kindOf(id))?.search !== undefined;

  function note([table, key, value]: Row): boolean {
    if (table === 'outbox') return entitiesIn(value as Envelope | undefined).some(isSearched);
    if (!entityTables.includes(table)) return false;
    const record = value as EntityRecord | undefined;
    if (!record || !isSearched(record)) return shown.delete(key);
    const { id, state, ownerState, serverState } = record;
    const before = shown.get(key);
    if (before?.id === id && sections.every((name) => before[name] === record[name])) return false;
    shown.set(key, { id, state, ownerState, serverState });
    return true;
  }

  return {
    removed: changed,
    replayed(image) {
      for (const table of entityTables) for (const [key, value] of image.get(table) ?? []) note([table, key, value]);
      // Its last owner may have died before telling of its last commit.
      changed();
    },
    writing({ rows }: Changes, isSnapshot) {
      let isChange = false;
      for (const row of rows) isChange = note(row) || isChange;
      if (isSnapshot && shown.size > 0) {
        const kept = new Set(rows.flatMap(([table, key]) => (entityTables.includes(table) ? key : [])));
        for (const key of shown.keys()) if (!kept.has(key)) isChange = shown.delete(key);
      }
      return isChange ? changed : undefined;
    },
  };
}
