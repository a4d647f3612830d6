import { timesIn } from '../../tally.ts';

/**
 * Each task that a trader asked for ran, always with the same key, and its result was applied once. None began whose
 * asking was then rolled back. `audits` has the keys of each that began.
 */
export function tasks({ stored, audits }) {
  const faults: string[] = [];
  const asked = new Set<string>();
  for (const { state, serverState, pending = [] } of stored.ofKind('trader')) {
    const { auditsAsked, auditsAnswered } = serverState;
    const waiting = pending.filter(({ name }) => name === 'audited').map(({ payload }) => payload.number);
    const results = [...auditsAnswered, ...waiting];
    for (const number of new Set([...auditsAsked, ...results])) {
      const name = `${state.name} ${number}`;
      const times = timesIn(results, number);
      if (auditsAsked.includes(number)) asked.add(name);
      if (times !== 1) faults.push(`the result of the audit ${name} was applied ${times} times`);
      else if (!audits.has(name)) faults.push(`the audit ${name} has a result, but never ran`);
    }
  }
  for (const [name, keys] of audits) {
    if (!asked.has(name)) faults.push(`the audit ${name} began, and was then rolled back`);
    if (keys.size > 1) faults.push(`the audit ${name} ran with ${keys.size} keys`);
  }
  return faults;
}
