import { timesIn } from '../../tally.ts';

/** The accounts held 0 at each audit and at the end, a player's deal was made if and only if it was acknowledged, and no loan is left. */
export function loans({ stored, players }) {
  const total = stored.entities.reduce((sum, { serverState }) => sum + (serverState?.gold ?? 0), 0);
  const left = stored.entities.filter(({ traits }) => traits?.lien).length + stored.all('borrowed').length;
  const wrong = players.flatMap(({ identity, deals }) => {
    const made = stored.ofKind('player').find(({ player }) => player.identity === identity)?.serverState.deals ?? [];
    return [...deals].flatMap(([name, wasMade]) => {
      const times = timesIn(made, name);
      return times > 1 || (wasMade !== undefined && times !== Number(wasMade))
        ? [`${name} was made ${times} times`]
        : [];
    });
  });
  const audits = stored.ofKind('auditor').flatMap(({ serverState }) => serverState.wrongTotals);
  return [
    ...audits.map((found) => `the auditor found ${found} in all`),
    ...(total === 0 ? [] : [`the stored accounts hold ${total}`]),
    ...(left === 0 ? [] : [`${left} loans are left`]),
    ...wrong,
  ];
}
