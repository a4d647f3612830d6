// One small checker for each promise. Each takes what the harness wrote down and what a census found.

import { startingCoins } from './game.mjs';
import { type Account, tradeFaults, type TradeLog } from './trades.ts';

export interface PlayerRecord {
  readonly identity: string;
  /** Every pawn that it was ever given. */
  readonly pawns: ReadonlySet<string>;
  readonly acknowledged: readonly number[];
  readonly troubles: readonly string[];
}

export interface Found {
  readonly id: string;
  readonly kind: string;
  readonly container: string;
  readonly epoch: number;
  readonly serverState: any;
}

export interface Census {
  readonly entities: readonly Found[];
  readonly accounts: readonly Account[];
  readonly quarantined: readonly string[];
  /** Letters still in containers' outboxes. */
  readonly unsentMail: number;
  readonly deadLetters: readonly unknown[];
}

export const total = (entities: readonly Found[], field: string): number =>
  entities.reduce((sum, { serverState }) => sum + (serverState[field] ?? 0), 0);

function lostEntities(expected: readonly string[], entities: readonly Found[]): string[] {
  const found = new Set(entities.map(({ id }) => id));
  return expected.filter((id) => !found.has(id));
}

function duplicatedEntities(entities: readonly Found[]): string[] {
  const ids = entities.map(({ id }) => id);
  return ids.filter((id, index) => ids.indexOf(id) !== index);
}

/** What nobody spawned, or what should have despawned by now. */
const strayEntities = (expected: readonly string[], entities: readonly Found[]): string[] =>
  entities.map(({ id }) => id).filter((id) => !expected.includes(id));

function coinsDelta(expected: readonly string[], entities: readonly Found[]): number {
  const purses = expected.filter((id) => /^(trader|player):/.test(id)).length;
  return total(entities, 'coins') - purses * startingCoins;
}

/** Each payment is received or refunded, and each wisp says once that it has gone. Negative means doubled. */
const unsettledMessages = (entities: readonly Found[]): number[] => [
  total(entities, 'paid') - total(entities, 'received') - total(entities, 'refunded'),
  total(entities, 'wispsMade') - total(entities, 'wispsFaded'),
];

const brokenTimers = (entities: readonly Found[]): string[] =>
  entities
    .filter(({ serverState: books }) => books.timersSet !== books.timersFired || books.timersStray > 0)
    .map(({ id }) => id);

const lostPawns = (players: readonly PlayerRecord[], entities: readonly Found[]): string[] =>
  players
    .filter(({ pawns }) => pawns.size !== 1 || lostEntities([...pawns], entities).length > 0)
    .map(({ identity }) => identity);

export function commandFaults(players: readonly PlayerRecord[], entities: readonly Found[]) {
  const faults = { missing: [] as string[], doubled: [] as string[], reordered: [] as string[] };
  for (const { identity, pawns, acknowledged } of players) {
    const applied = new Set<number>();
    let highest = 0;
    for (const [first, last] of entities.find(({ id }) => pawns.has(id))?.serverState.steps ?? []) {
      for (let number = first; number <= last; number++) {
        if (applied.has(number)) faults.doubled.push(`${identity} #${number}`);
        else if (number < highest) faults.reordered.push(`${identity} #${number}`);
        applied.add(number);
        highest = Math.max(highest, number);
      }
    }
    for (const number of acknowledged) if (!applied.has(number)) faults.missing.push(`${identity} #${number}`);
  }
  return faults;
}

/** Runs every checker. `counts` are all 0, and `violations` is empty, if the promises held. */
export function audit(expected: readonly string[], players: readonly PlayerRecord[], trades: TradeLog, census: Census) {
  const { entities } = census;
  const commands = commandFaults(players, entities);
  const [payments, wisps] = unsettledMessages(entities);
  const findings: Record<string, number | readonly unknown[]> = {
    lost: lostEntities(expected, entities),
    duplicated: duplicatedEntities(entities),
    strays: strayEntities(expected, entities),
    coinsDelta: coinsDelta(expected, entities),
    paymentsUnsettled: payments,
    wispsUnsettled: wisps,
    timersBroken: brokenTimers(entities),
    taskResultsLost: entities.flatMap(({ id, serverState }) =>
      (serverState.tasksOpen ?? []).map((number) => `${id} #${number}`),
    ),
    taskResultsDoubled: total(entities, 'tasksStray'),
    pawnsLost: lostPawns(players, entities),
    commandsMissing: commands.missing,
    commandsDoubled: commands.doubled,
    commandsReordered: commands.reordered,
    ...tradeFaults(trades, census.accounts, total(entities, 'waitsInVain')),
    swapsUnsettled: total(entities, 'swapsSet') - total(entities, 'swapsDone'),
    clientTroubles: players.flatMap(({ troubles }) => troubles),
    quarantined: census.quarantined,
    unsentMail: census.unsentMail,
    deadLetters: census.deadLetters,
  };
  const counts: Record<string, number> = {};
  const violations: string[] = [];
  for (const [name, finding] of Object.entries(findings)) {
    counts[name] = typeof finding === 'number' ? finding : finding.length;
    const examples = typeof finding === 'number' ? '' : `, such as ${JSON.stringify(finding.slice(0, 3))}`;
    if (counts[name] !== 0) violations.push(`${name}: ${counts[name]}${examples}`);
  }
  return { counts, violations };
}

/** A follower that has lost journals does no harm until it is elected, so no census would find it. */
export const replicasAgree = (replicas: readonly { last_seq: number; num_subjects?: number }[]): boolean =>
  new Set(replicas.map((state) => `${state.last_seq} ${state.num_subjects}`)).size === 1;
