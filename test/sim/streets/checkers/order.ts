const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);

/** Each entity heard another's numbered messages in turn, and the rest wait in turn or came back. No pair is remembered. */
export function order({ stored }) {
  const talkers = stored.entities.filter(({ serverState }) => serverState?.told);
  const faults = talkers.flatMap(({ serverState }) => serverState.outOfTurn);
  let missing = sum(talkers.map(({ serverState: { missed, returned } }) => missed - returned));
  for (const { id: from, serverState } of talkers) {
    for (const [to, told] of Object.entries<number>(serverState.told)) {
      const receiver = talkers.find(({ id }) => id === to);
      const heard = receiver?.serverState.heard[from] ?? 0;
      const waiting = (receiver?.pending ?? [])
        .filter(({ name, payload }) => name === 'rumour' && payload.from === from)
        .map(({ payload }) => payload.number);
      missing += told - heard - waiting.length;
      if (waiting.some((number, index) => number <= (waiting[index - 1] ?? heard)))
        faults.push(`of ${told} from ${from}, ${to} heard ${heard} and has [${waiting}] waiting`);
    }
  }
  const bouncing = talkers
    .flatMap(({ pending = [] }) => pending)
    .filter(({ payload }) => payload?.message?.endsWith('.rumour'));
  if (missing !== bouncing.length) faults.push(`${missing - bouncing.length} messages neither arrived nor came back`);
  const left = stored.all('outgoing').length + stored.all('lingering').length;
  return [...faults, ...(left > 0 ? [`${left} rows are left for mail in flight`] : [])];
}
