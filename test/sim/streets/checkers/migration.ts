import { formerShardKeys, shardKeyOf } from '../../../../runtime/base/actor-key.ts';
import { storeInFormerShards } from '../../../support/old-store.ts';

/** No game code raises a keyed entity's epoch, so this tells a stored bank from a fresh one. */
const epoch = 7;
const ids = ['bank:town', 'bank:quiet'];

/** Starts the world with its banks where 0.4.0 kept them, each with a timer set. */
export const storeOldBanks = (store, dueAt: number) =>
  storeInFormerShards(
    store,
    ids.map((id) => ({ id, epoch, pending: [{ due: dueAt, name: 'visit', isTimer: true }] })),
  );

/** Each stored bank is in its shard of today, no fresh one has taken its place, and its timer has fired. */
export function migration({ stored }) {
  const image = stored.imageOf('mesh');
  const places = formerShardKeys.flatMap((key) => image.get('places')?.get(key) ?? []);
  if (places.length === 0) return [];
  return [
    ...places.filter(({ removed }) => !removed).map(({ id }) => `${id} has not been emptied`),
    ...ids.flatMap((id) => {
      const copies = stored.entities.filter((record) => record.id === id);
      if (copies.length !== 1) return [`there are ${copies.length} of ${id}`];
      const [bank] = copies;
      if (bank.epoch !== epoch) return [`${id} was made afresh`];
      if (bank.at !== shardKeyOf(id)) return [`${id} is in ${bank.at}`];
      return bank.serverState?.seenAt > 0 ? [] : [`the timer of ${id} has not fired`];
    }),
  ];
}
