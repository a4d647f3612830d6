import { timesIn } from '../../tally.ts';

/** Each acknowledged command and ask is there, none is there twice, and commands are in the order sent. */
export function acknowledged({ stored, players, marks }) {
  const faults: string[] = [];
  for (const player of players) {
    const pawn = stored.ofKind('player').find((record) => record.player.identity === player.identity);
    const notes = pawn?.ownerState.notes ?? [];
    for (const line of player.acknowledged)
      if (!notes.includes(line)) faults.push(`"${line}" was acknowledged, and is lost`);
    const order = notes.map((line) => player.sent.indexOf(line));
    if (order.some((position, index) => position <= (order[index - 1] ?? -1))) {
      faults.push(`${player.identity}'s commands were applied as ${order.join()}`);
    }
  }
  const applied = stored.ofKind('trader').flatMap(({ serverState }) => serverState.marks);
  for (const [mark, wasAcknowledged] of marks) {
    const times = timesIn(applied, mark);
    if (times > 1 || (times === 0 && wasAcknowledged)) faults.push(`the ask "${mark}" was applied ${times} times`);
  }
  return faults;
}
