import { isDeepStrictEqual } from 'node:util';
import { sameLocation } from '../../../../api/index.ts';

/** A quiet client holds the wisps and the bank that its pawn watches, as they are, and no others. */
export function watches({ stored, live, players }) {
  const town = stored.entities.find(({ id }) => id === 'bank:town');
  const bank = { id: 'bank:town', state: town?.state ?? { coins: [] } };
  return players
    .filter(({ isPlaying }) => isPlaying)
    .flatMap(({ client, identity }) => {
      const pawn = stored.entities.find(({ id }) => id === client.me.id);
      const due = [bank, ...live].filter(({ id }) => pawn?.serverState.watched.includes(id));
      const held = [...client.all('bank'), ...client.all('wisp')];
      const isDue = (id) => due.some((truth) => truth.id === id);
      const isCurrent = ({ id, state, location }) => {
        const replica = client.get(id);
        return isDeepStrictEqual(replica?.state, state) && (!location || sameLocation(replica.location, location));
      };
      return [
        ...due.filter((truth) => !isCurrent(truth)).map(({ id }) => `${identity} lacks ${id}, or has it as it was`),
        ...held.filter(({ id }) => !isDue(id)).map(({ id }) => `${identity} holds ${id} without watching it`),
        ...(pawn?.traits?.sight?.watching ?? [])
          .filter((id) => !isDue(id))
          .map((id) => `${identity} still watches ${id}`),
      ];
    });
}
