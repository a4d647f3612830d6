// The search tables, in memory, behind a link that is slow, goes down and loses answers.

import { containerKey } from '../../../runtime/base/actor-key.ts';
import { type Clock, sleep } from '../../../transport/clock/clock.ts';
import type { Batch, Mark, MirrorRow, Sink, Writer } from '../../../transport/sql/sink.ts';
import type { Run } from '../run.ts';
import type { Findings } from '../scenario.ts';
import { denContainers } from './dens.ts';
import { fields } from './game.ts';

const changesOf = ({ json }: MirrorRow): number => JSON.parse(json).changes;

export class SearchTables {
  readonly rows = new Map<string, MirrorRow>();
  readonly marks = new Map<string, Mark>();
  readonly faults: string[] = [];
  /** The most changes that each row has shown, even in tables that have been lost since. */
  readonly #highest = new Map<string, number>();
  readonly #deleted = new Set<string>();
  #owner: string | undefined;
  #downUntil = 0;

  constructor(private readonly run: Run) {}

  goDown() {
    this.#downUntil = this.run.mesh.clock.now() + this.run.random() * 4000;
  }

  empty() {
    this.rows.clear();
    this.marks.clear();
    this.#owner = undefined;
  }

  /** A request lands on the mesh's clock, so it may do so after its host has died. */
  sinkOn(clock: Clock): Sink {
    const { run } = this;
    const call = async <T>(work: () => T): Promise<T> => {
      await sleep(run.mesh.clock, run.pick([1, 1, 5, 20, run.isHalted ? 1 : 400]));
      const check = () => {
        if (run.mesh.clock.now() < this.#downUntil) throw new Error('The database is down.');
      };
      check();
      const result = work();
      await sleep(clock, run.pick([1, 20]));
      check();
      return result;
    };
    const writer = (owner: string): Writer => ({
      rowsOf: (journals) => call(() => [...this.rows.values()].filter(({ journal }) => journals.includes(journal))),
      marksAfter: (after) =>
        call(() => [...this.marks].filter(([name]) => name > after).sort(([a], [b]) => (a < b ? -1 : 1))),
      unknown: (journals) => call(() => journals.filter((name) => !this.marks.has(name))),
      write: (batch) => call(() => this.write(owner, batch)),
    });
    return {
      claim: (_, owner, afresh) =>
        call(() => {
          if (afresh) this.empty();
          return writer((this.#owner = owner));
        }),
      query: () => Promise.reject(new Error('The simulator reads the rows themselves.')),
    };
  }

  write(owner: string, { rows, deleted, marks }: Batch) {
    if (owner !== this.#owner) throw new Error('The claim is lost.');
    for (const row of rows) {
      const [had, highest = 0] = [this.rows.get(row.id), this.#highest.get(row.id)];
      if (changesOf(row) < highest) this.faults.push(`${row.id} went back from ${highest} to ${changesOf(row)}`);
      if (this.#deleted.has(row.id)) this.faults.push(`${row.id} was deleted, and came back`);
      if (had && had.journal !== row.journal) this.marks.set(had.journal, null);
      this.#highest.set(row.id, changesOf(row));
      this.rows.set(row.id, row);
      this.run.count('searchRows');
    }
    for (const id of deleted) {
      // A keyed entity may come to life again.
      if (!id.startsWith('bank:')) this.#deleted.add(id);
      this.rows.delete(id);
      this.run.count('searchDeletions');
    }
    for (const [name, mark] of marks) {
      if (mark === undefined) this.marks.delete(name);
      else this.marks.set(name, mark);
    }
  }

  /** No row is ahead of the journals. */
  committed({ stored }: Pick<Findings, 'stored'>) {
    const shipped = stored.all('outbox').flatMap(({ entities = [] }) => entities);
    return [...this.rows.values()].flatMap((row) => {
      const copies = [...stored.entities, ...shipped].filter(({ id }) => id === row.id);
      const isAhead = copies.length > 0 && copies.every(({ state }) => state.changes < changesOf(row));
      return isAhead && stored.entities.some(({ id }) => id === row.id) ? `${row.id} is ahead of its journal` : [];
    });
  }

  equal({ stored }: Findings) {
    const ids = new Map([...fields, ...denContainers].map((id) => [containerKey(id), id]));
    const unsent = stored.all('outbox').flatMap(({ login, entities }) => (login ? entities : []));
    const wanted = [...stored.entities, ...unsent.filter(({ id }) => stored.entities.every((other) => other.id !== id))]
      .filter(({ state }) => state?.coins !== undefined)
      .map(({ id, state, at }) => {
        const container = id.startsWith('bank:') ? undefined : (ids.get(at) ?? null);
        return `${id} ${state.coins} ${state.changes} ${container}`;
      });
    const rows = [...this.rows.values()].map(({ json }) => JSON.parse(json));
    const had = rows.map(({ id, coins, changes, container }) => `${id} ${coins} ${changes} ${container}`);
    return [
      ...wanted.filter((line) => !had.includes(line)).map((line) => `the tables lack ${line}`),
      ...had.filter((line) => !wanted.includes(line)).map((line) => `the journals lack ${line}`),
    ];
  }
}
