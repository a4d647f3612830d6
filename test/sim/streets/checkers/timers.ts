/** Each trader's chain of timers ran to its end, with no link missed or repeated, and it has its one repeating timer. */
export const timers = ({ stored, isRetired }) =>
  stored.ofKind('trader').flatMap(({ state, serverState, pending = [], at }) => {
    if (serverState.misfires > 0) return [`${state.name}'s timer fired out of turn`];
    const repeating = pending.filter(({ name }) => name === 'yearly').length;
    if (repeating !== 1) return [`${state.name} has ${repeating} repeating timers`];
    const waiting = pending.filter(({ name }) => name === 'beat').length;
    // Time stands still in a retired instance.
    const expected = !state.done && isRetired(at) ? 1 : 0;
    return waiting === expected && (state.done || expected)
      ? []
      : [`${state.name} has not finished, or has ${waiting} timers`];
  });
