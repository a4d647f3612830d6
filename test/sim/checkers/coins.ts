import { startingCoins, tradersPerContainer } from '../game.ts';

/** Coins are in purses, or wait with an offline pawn. */
export function coins({ stored }) {
  const minted = startingCoins * (3 * tradersPerContainer + stored.ofKind('player').length);
  const inPurses = stored.entities.reduce((sum, { state }) => sum + (state?.coins ?? 0), 0);
  const waiting = stored.entities
    .flatMap(({ pending = [] }) => pending)
    .filter(({ name, payload }) => name === 'coin' || payload?.message?.endsWith('.coin')).length;
  return inPurses + waiting === minted ? [] : [`${minted} coins were minted, and there are ${inPurses + waiting}`];
}
