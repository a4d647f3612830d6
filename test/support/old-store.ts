// Stores as earlier releases left them.

import {
  containerKey,
  coordinatorKey,
  formerShardKeys,
  formerShardOf,
  shardKeyOf,
} from '../../runtime/base/actor-key.ts';
import { systemClock } from '../../transport/clock/system-clock.ts';
import { Journal } from '../../transport/store/journal.ts';

/** A record names the one before it, so each must get its old sequence, and trimmed ones leave gaps to fill. */
export async function loadEntries(store, journals) {
  const all = Object.entries<any>(journals).flatMap(([name, entries]) => entries.map((entry) => [name, ...entry]));
  for (let sequence = 1; sequence <= Math.max(...all.map((entry) => entry[1])); sequence++) {
    const [name, , text] = all.find((entry) => entry[1] === sequence) ?? ['trimmed', sequence, 'AA=='];
    await store.append(name, (await store.last(name))?.sequence ?? 0, Buffer.from(text, 'base64'));
  }
}

/** Fills an empty store with the rows that 0.4.0 had for these keyed entities, in its 16 shards. */
export async function storeInFormerShards(store, records) {
  const write = async (name, rows) => {
    const journal = new Journal({ store, clock: systemClock, name, activation: 'earlier', onRetry: () => {} });
    await journal.claim(0);
    await journal.write('snapshot', { rows });
  };
  const byShard = new Map<string | undefined, any[]>(formerShardKeys.map((key) => [key, []]));
  for (const record of records) {
    const rows = byShard.get(formerShardOf(shardKeyOf(record.id)))!;
    rows.push(['entities', rows.length, { epoch: 0, pose: [0, 0, 0, 0, 0, 0, 0, 0, 0, 1], ...record }]);
  }
  for (const [key, rows] of byShard) if (rows.length > 0) await write(key, rows);
  const places = formerShardKeys.map((_, shard) => ({
    id: `#keyed-${shard}`,
    scopeKey: '',
    center: [0, 0, 0],
    size: [0, 0, 0],
  }));
  await write(
    coordinatorKey,
    places.map((place) => ['places', containerKey(place.id), place]),
  );
}
