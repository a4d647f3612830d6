import { timesIn } from '../../tally.ts';

/** Each large message of a flood was taken, came back, or still waits, and only one of the three. */
export function parcels({ stored }) {
  const books = stored.entities.map(({ serverState }) => serverState ?? {});
  const waiting = stored.entities
    .flatMap(({ pending = [] }) => pending)
    .filter(({ name }) => name === 'parcel')
    .map(({ payload }) => payload.number);
  const found = [...books.flatMap(({ parcels = [] }) => parcels), ...waiting];
  const sent = books.reduce((sum, { parcelsSent = 0 }) => sum + parcelsSent, 0);
  return Array.from({ length: sent }, (_, number) => number).flatMap((number) => {
    const times = timesIn(found, number);
    return times === 1 ? [] : [`the parcel ${number} is in ${times} places`];
  });
}
