import { repeats } from '../../tally.ts';
import { tradersPerContainer } from '../game.ts';
import { parties } from '../world.ts';

/** Holds at every moment, even in the middle of a fault. */
export const doubled = ({ stored }) =>
  [
    ...repeats<string>(stored.entities.map(({ id }) => id)),
    ...repeats<string>(['trader', 'crate', 'cart'].flatMap(stored.ofKind).map(({ state }) => state.name)),
    ...repeats<string>(stored.ofKind('player').map(({ player }) => player.identity)),
    ...repeats<string>(stored.ofKind('pet').map(({ state }) => state.owner)),
  ].map((name) => `${name} exists twice`);

/** There is exactly one of each trader, crate and cart, each player's pawn and each pawn's pet. */
export function oneCopy({ stored, players }) {
  const pawns = stored.ofKind('player');
  const traders = stored.ofKind('trader').length;
  const pets = stored.ofKind('pet').length;
  const born = pawns.filter(({ unborn }) => !unborn).length;
  return [
    ...doubled({ stored }),
    ...(traders === 3 * tradersPerContainer ? [] : [`there are ${traders} traders`]),
    ...['crate', 'cart']
      .filter((kind) => stored.ofKind(kind).length !== parties.length)
      .map((kind) => `a ${kind} is gone`),
    ...stored.entities
      .filter(({ seat, at }) => seat && !stored.entities.some((other) => other.id === seat.carrier && other.at === at))
      .map(({ id }) => `${id} is parted from its carrier`),
    ...(pets === born ? [] : [`${born} pawns have ${pets} pets`]),
    ...players
      .filter(({ client }) => client && !pawns.some(({ id }) => id === client.me.id))
      .map(({ identity }) => `${identity}'s pawn is gone`),
  ];
}
