import { timesIn } from '../../tally.ts';
import { coinsOf, traderNames } from '../game.ts';
import { streets } from '../world.ts';

const coinIn = ({ name, payload }) =>
  name === 'coin' ? [payload] : payload?.message?.endsWith('.coin') ? [payload.payload] : [];

/** Each coin that was minted is in one place: in a purse, or waiting with an entity that is not running. */
export function coins({ stored }) {
  const owners = [...streets.flatMap(traderNames), ...stored.ofKind('player').map(({ player }) => player.identity)];
  const found = stored.entities.flatMap(({ state, pending = [] }) => [
    ...(state?.coins ?? []),
    ...pending.flatMap(coinIn),
  ]);
  const minted = owners.flatMap(coinsOf);
  return [...new Set([...minted, ...found])].flatMap((coin) => {
    const times = timesIn(found, coin);
    if (!minted.includes(coin)) return [`the coin ${coin} was never minted`];
    return times === 1 ? [] : [`the coin ${coin} is in ${times} places`];
  });
}
