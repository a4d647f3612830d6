/** Each entity heard another's numbered messages in turn, and the rest wait in turn. No pair is still remembered. */
export function order({ stored }) {
  const talkers = stored.entities.filter(({ serverState }) => serverState?.told);
  const outOfTurn = talkers.flatMap(({ serverState }) => serverState.outOfTurn);
  const missing = talkers.flatMap(({ id: from, serverState }) =>
    Object.entries<number>(serverState.told).flatMap(([to, told]) => {
      const receiver = talkers.find(({ id }) => id === to);
      const heard = receiver?.serverState.heard[from] ?? 0;
      const waiting = (receiver?.pending ?? [])
        .filter(({ name, payload }) => name === 'rumour' && payload.from === from)
        .map(({ payload }) => payload.number);
      const isWhole = heard + waiting.length === told && waiting.every((number, index) => number === heard + index + 1);
      return isWhole ? [] : [`of ${told} from ${from}, ${to} heard ${heard} and has [${waiting}] waiting`];
    }),
  );
  const left = stored.all('outgoing').length + stored.all('lingering').length;
  return [...outOfTurn, ...missing, ...(left > 0 ? [`${left} rows are left for mail in flight`] : [])];
}
