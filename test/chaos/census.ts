import type { Census, Found } from './checkers.ts';

export type Ask = (to: string, name: string, payload?: unknown) => Promise<any>;

/** Asks every container what it holds: the grid, the outside, and each party's vault, retired or not. */
export async function takeCensus(ask: Ask, parties: readonly string[]): Promise<Census> {
  const scopes = ['mesh', ...parties.map((party) => `scope/${encodeURIComponent(`vault/${party}`)}`)];
  const listed = (await Promise.all(scopes.map((to) => ask(to, 'sys.describe')))).flatMap((each) => each.containers);
  const quarantined = new Map(listed.filter(({ problem }) => problem).map(({ id, problem }) => [id, problem]));
  const containers = [...new Set(['', ...listed.map(({ id }) => id)])].filter((id) => !quarantined.has(id));

  const entities: Found[] = [];
  const deadLetters: unknown[] = [];
  let unsentMail = 0;
  for (const container of containers.sort()) {
    const [held, letters, { outbox }] = await Promise.all(
      ['sys.entities', 'sys.deadLetters', 'sys.describe'].map((name) =>
        ask(`container/${encodeURIComponent(container)}`, name),
      ),
    );
    entities.push(...held.map(({ id, kind, epoch, serverState }) => ({ id, kind, container, epoch, serverState })));
    deadLetters.push(...letters);
    unsentMail += outbox;
  }
  return { entities, deadLetters, unsentMail, quarantined: [...quarantined].map((entry) => entry.join(': ')) };
}
