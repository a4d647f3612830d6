import type { Census, Found } from './checkers.ts';

export type Ask = (to: string, name: string, payload?: unknown) => Promise<any>;

export const vaultOf = (party: string): string => `scope/${encodeURIComponent(`vault/${party}`)}`;

/**
 * Asks every container what it holds: the grid, the outside, and each party's vault, retired or not. `accountIds` are asked
 * by name, since a bank's shard is listed only while it is loaded, and an offline pawn is in no container.
 */
export async function takeCensus(ask: Ask, parties: readonly string[], accountIds: readonly string[]): Promise<Census> {
  const scopes = ['mesh', ...parties.map(vaultOf)];
  const listed = (await Promise.all(scopes.map((to) => ask(to, 'sys.describe')))).flatMap((each) => each.containers);
  const quarantined = new Map(listed.filter(({ problem }) => problem).map(({ id, problem }) => [id, problem]));
  const containers = [...new Set(['', ...listed.map(({ id }) => id)])].filter((id) => !quarantined.has(id));

  const entities: Found[] = [];
  const deadLetters: unknown[] = [];
  let unsentMail = 0;
  for (const container of containers.sort()) {
    const answers = await Promise.all(
      ['sys.entities', 'sys.deadLetters', 'sys.describe'].map((name) =>
        ask(`container/${encodeURIComponent(container)}`, name),
      ),
    ).catch(async (error) => {
      // An erased guest's vault is listed until it has been cleared, which may be in the middle of the census.
      const { scopeKey } = listed.find(({ id }) => id === container) ?? {};
      if (!scopeKey || !(await ask(`scope/${encodeURIComponent(scopeKey)}`, 'sys.describe')).discarded) throw error;
    });
    if (!answers) continue;
    const [held, letters, { outbox }] = answers;
    entities.push(
      ...held
        .filter(({ kind }) => kind !== 'bank' && kind !== 'registry')
        .map(({ id, kind, epoch, serverState }) => ({ id, kind, container, epoch, serverState })),
    );
    deadLetters.push(...letters);
    unsentMail += outbox;
  }
  const described = await Promise.allSettled(accountIds.map((id) => ask(`entity/${id}`, 'sys.describe')));
  const accounts = described
    .flatMap((each) => (each.status === 'fulfilled' ? [each.value] : []))
    .map(({ id, lentTo, serverState }) => ({ id, lentTo, serverState }));
  return {
    entities,
    accounts,
    deadLetters,
    unsentMail,
    quarantined: [...quarantined].map((entry) => entry.join(': ')),
  };
}
