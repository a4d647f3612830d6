import { cellKeyOf } from '../../../runtime/topology/cells.ts';
import { containerKey, parseCellKey, wholeKeyOf } from '../../../runtime/base/actor-key.ts';
import type { Findings } from '../scenario.ts';
import { timesIn } from '../tally.ts';

type Stored = Pick<Findings, 'stored'>;

/**
 * Players stay within two columns of the origin, and land is made up to 55 m ahead of them. A passenger who walks
 * forward in a moving cart goes up to twice as fast, which makes it 95 m.
 */
const maxColumn = ({ stored }: Stored): number => (stored.ofKind('cart').length > 0 ? 4 : 3);

const populated = ({ stored }: Stored): string[] =>
  stored.journals.filter(({ image }) => image.get('meta')?.get('populated')).map(({ name }) => name);

/** Each populated container has given the world one wolf, wherever that is now. */
export function populatedOnce(findings: Stored): string[] {
  const homes = findings.stored
    .ofKind('wolf')
    .map(({ serverState: { home } }) => cellKeyOf(home) ?? containerKey(home));
  return [...new Set([...populated(findings), ...homes])].flatMap((key) => {
    const count = timesIn(homes, key);
    return count === 1 ? [] : [`${key} has made ${count} wolves`];
  });
}

/** No cell was populated further out than a player can have caused. */
export const madeForPlayers = (findings: Stored): string[] =>
  populated(findings).flatMap((key) => {
    const cell = parseCellKey(key);
    return cell && (cell.row !== 0 || Math.abs(cell.column) > maxColumn(findings))
      ? [`${key} was made with no player near`]
      : [];
  });

/** A poke that a crash has left in a frozen wolf's queue is handled on the thaw. */
export function pokes({ stored }: Stored): string[] {
  const total = (kind, count) => stored.ofKind(kind).reduce((sum, record) => sum + count(record), 0);
  const sent = total('player', ({ serverState }) => serverState.pokes);
  const had = total(
    'wolf',
    ({ serverState, pending = [] }) => serverState.pokes + pending.filter(({ name }) => name === 'poke').length,
  );
  return sent === had ? [] : [`${sent} pokes were sent, and wolves have had ${had}`];
}

/** No entity has stayed in a container that was removed. */
export function razed({ stored }: Stored): string[] {
  const places = stored.imageOf('mesh').get('places');
  const archived = (key) =>
    stored
      .imageOf(`p${key.slice(1)}`)
      ?.get('archive')
      ?.get('value');
  return stored.entities
    .filter(({ at }) => (places.get(wholeKeyOf(at)) ?? archived(wholeKeyOf(at)))?.removed)
    .map(({ id }) => `${id} is in a removed container`);
}
