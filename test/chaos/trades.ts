// What the bots are told of their trades and audits, and the checkers that hold it against the accounts.

import { limits } from '../../runtime/base/limits.ts';
import { startingGold } from './game.mjs';

const waitMs = limits.waitSeconds * 1000;

/** In `performance.now()`. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

export interface Account {
  readonly id: string;
  readonly lentTo?: string;
  readonly serverState: { readonly gold: number; readonly silver: number };
}

/** Shared by all bots. */
export class TradeLog {
  /** Traders, pawns and banks. */
  readonly accounts: string[] = [];
  /** By account: the gold that it has gained, if every reply was true. */
  readonly gains = new Map<string, number>();
  /** The totals of gold and of silver that each audit found. */
  readonly audits: (readonly number[])[] = [];
  /** Commands that waited in vain, from being sent to being answered. */
  readonly timeouts: Span[] = [];
  /** Each fault, until it was undone. */
  readonly outages: Span[] = [];
  done = 0;
  refused = 0;

  traded(gains: Readonly<Record<string, number>>): void {
    this.done++;
    for (const [id, gain] of Object.entries(gains)) this.gains.set(id, (this.gains.get(id) ?? 0) + gain);
  }
}

/** A player is not told why a handler failed, so a wait in vain is known by its length. */
export const isWaitInVain = (code: string, { from, to }: Span): boolean =>
  ['Timeout', 'HandlerFailed'].includes(code) && to - from > waitMs - 1000;

/** An election and a failover may follow a fault, and take up the other half of a handler's wait. */
const isLong = ({ from, to }: Span): boolean => to - from >= waitMs / 2;

/** `waitsInVain` counts the messages and timers that came back for that reason. */
export function tradeFaults(log: TradeLog, accounts: readonly Account[], waitsInVain: number) {
  const fullTotal = log.accounts.length * startingGold;
  const outages = log.outages.filter(isLong);
  return {
    auditsWrong: log.audits.filter((totals) => totals.some((total) => total !== fullTotal)),
    goldUnlikeReplies: accounts
      .map(({ id, serverState }) => ({ id, gold: serverState.gold, told: startingGold + (log.gains.get(id) ?? 0) }))
      .filter(({ gold, told }) => gold !== told),
    silverDelta: accounts.reduce((sum, { serverState }) => sum + serverState.silver, 0) - fullTotal,
    stillLent: accounts.filter(({ lentTo }) => lentTo).map(({ id, lentTo }) => `${id} to ${lentTo}`),
    timeoutsUnexplained: log.timeouts.filter(
      (wait) => !outages.some(({ from, to }) => from < wait.to && wait.from < to),
    ),
    waitsUnexplained: outages.length > 0 ? 0 : waitsInVain,
  };
}
