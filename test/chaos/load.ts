import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { connect } from 'seamline/client';
import { seededRandom } from '../../runtime/base/random.ts';
import { until } from '../support/until.ts';
import { Bot } from './bot.ts';
import { type Ask, takeCensus } from './census.ts';
import { audit, type Census, total } from './checkers.ts';
import { banks, cells, runnerParties, world } from './game.mjs';
import type { Leavers } from './leavers.ts';
import { Lookout } from './lookout.ts';
import type { Rig } from './rig.ts';
import type { Stalls } from './stalls.ts';
import { TradeLog } from './trades.ts';

const recoveryMs = 45_000;
const settleMs = 20_000;

/** All that plays in a rig's world: its NPCs, bots, and a lookout on each gateway. */
export class Load {
  readonly npcs: string[] = [];
  readonly bots: Bot[] = [];
  leavers: Leavers | undefined;
  readonly trades = new TradeLog();
  /** By the name of its gateway. */
  readonly lookouts = new Map<string, Lookout>();
  /** A lookout that goes to another gateway when its own stops, as a player does. */
  #roamer: Lookout | undefined;

  constructor(
    private readonly rig: Rig,
    private readonly seed: string,
  ) {}

  /** Starts the hosts, and resolves once everyone is playing. */
  async start({ bots, traders }: { bots: number; traders: number }): Promise<void> {
    await this.rig.open((ask) => this.#populate(ask, traders));
    await this.#play(bots);
  }

  async postRoamer(): Promise<void> {
    this.#roamer = await Lookout.post(this.rig.hosts.map(({ url }) => url));
  }

  get stalls(): Stalls {
    return this.#roamer!.stalls;
  }

  /** The clients that only look. */
  get watchers(): any[] {
    return [...this.lookouts.values(), this.#roamer].flatMap((lookout) => lookout?.client ?? []);
  }

  async #populate(ask: Ask, traders: number): Promise<void> {
    const random = seededRandom(`${this.seed} npcs`);
    const spawn = (container: string, init: object) => ask(`container/${container}`, 'sys.spawn', init);
    const spawned = await Promise.all([
      ...cells.map(({ id }) => spawn(id, { kind: 'beacon', position: [8, 0, 0] })),
      ...[...runnerParties, ...runnerParties].map((party, index) =>
        spawn('field-0-0', { kind: 'runner', position: [0, 0, -1 - index], party }),
      ),
      ...Array.from({ length: traders }, (_, index) =>
        spawn(`field-1-${(index >> 1) % 2}`, {
          kind: 'trader',
          position: [28 * random() - 14, 0, 28 * random() - 14],
          serverState: { around: index % 2 ? 15 : -15 },
        }),
      ),
    ]);
    this.npcs.push(...spawned.map(({ id }) => id));
  }

  async #play(bots: number): Promise<void> {
    const { hosts } = this.rig;
    const urls = hosts.map(({ url }) => url);
    const payees = this.npcs.filter((id) => id.startsWith('trader:'));
    for (let index = 0; index < bots; index++) {
      const habits = { visits: index % 3 === 0, logsOut: index % 2 === 1, audits: index === 0 };
      this.bots.push(new Bot(urls, seededRandom(`${this.seed} bot ${index}`), habits, () => payees, this.trades));
    }
    await Promise.all([
      ...this.bots.map((bot) => bot.logIn()),
      ...hosts.map(async ({ name, url }) => this.lookouts.set(name, await Lookout.post(url))),
    ]);
    payees.push(...this.bots.flatMap((bot) => [...bot.pawns]));
    // Its session has to lend it, for the whole run.
    const absentee: any = await connect(world, { url: urls, timeoutSeconds: 60 });
    this.trades.accounts.push(...payees, ...banks, absentee.me.id);
    await absentee.logout();
    for (const bot of this.bots) void bot.play();
    await this.recovered();
  }

  /** Resolves once every bot has had a new command acknowledged, and every lookout has seen every container run. */
  async recovered(): Promise<void> {
    const since = performance.now();
    const laggards = () => [
      ...this.bots.filter((bot) => bot.servedAt < since).map((bot) => `the bot ${bot.identity}`),
      ...[...this.lookouts].filter(([, each]) => !each.seesAllMoveAfter(since)).map(([name]) => `${name}'s lookout`),
      ...(this.#roamer?.seesAllMoveAfter(since) === false ? ['the roaming lookout'] : []),
    ];
    await until('play to go on', () => laggards().length === 0, recoveryMs).catch(() => {
      throw new Error(`Play had not gone on after ${recoveryMs / 1000} s for ${laggards().join(', ')}.`);
    });
  }

  /** Notes how long `fault` lasts, since a long one excuses a handler that waits in vain. */
  async suffer(fault: () => Promise<void>): Promise<void> {
    const from = performance.now();
    await fault().finally(() => this.trades.outages.push({ from, to: performance.now() }));
  }

  /** Call it before the first fault: traders cross seams all the time, and nothing else can take one out of view. */
  checkSeams(): void {
    const [vanished] = [...this.lookouts.values()].flatMap((lookout) => lookout.vanished);
    if (vanished) throw new Error(`With no fault, a client saw ${vanished} leave.`);
  }

  /** Leaves the bots logged in, so that their pawns are in containers, where a census looks. */
  async restBots(): Promise<void> {
    for (const bot of this.bots) bot.rest();
    await until('every bot to be answered', () => this.bots.every((bot) => bot.isAtRest), settleMs);
  }

  /** Brings the NPCs to rest, and checks the world. */
  async audit(ask: Ask) {
    const pawns = this.bots.flatMap((bot) => [...bot.pawns]);
    // One that is lost cannot answer, and the checkers will say so.
    await Promise.allSettled([
      ...this.npcs.filter((id) => !id.startsWith('beacon:')).map((id) => ask(`entity/${id}`, 'rest')),
      // A pawn whose login was cut short waits in its session's outbox, until its player or an ask wakes the session.
      ...pawns.map((id) => ask(`entity/${id}`, 'sys.describe')),
    ]);
    const found = await this.#settledCensus(ask);
    const lookouts = this.watchers.map(({ me }) => me.id);
    const expected = [...this.npcs, ...lookouts, ...pawns];
    // An export may have been taken while a leaver was in the world.
    const isLeaver = ({ id, kind, serverState }) =>
      kind === 'player' && serverState.steps.length === 0 && !expected.includes(id);
    const census = { ...found, entities: found.entities.filter((entity) => !this.leavers || !isLeaver(entity)) };
    const sum = (of: (bot: Bot) => number) => this.bots.reduce((count, bot) => count + of(bot), 0);
    const work = {
      entities: census.entities.length,
      commands: sum((bot) => bot.acknowledged.length),
      logins: sum((bot) => bot.logins),
      reconnections: sum((bot) => bot.interruptions),
      payments: total(census.entities, 'paid'),
      refunds: total(census.entities, 'refunded'),
      trades: this.trades.done,
      tradesRefused: this.trades.refused,
      swaps: total(census.entities, 'swapsDone'),
      audits: this.trades.audits.length,
      timers: total(census.entities, 'timersFired'),
      tasks: total(census.entities, 'tasksDone'),
      portalCrossings: total(census.entities, 'crossings'),
      handovers: census.entities.reduce((count, { epoch }) => count + epoch, 0),
    };
    return { ...audit(expected, this.bots, this.trades, census), work, census };
  }

  close(): void {
    for (const bot of this.bots) bot.close();
    for (const client of this.watchers) client.close();
  }

  /** A census is not taken at one instant, so it counts only when two agree that are further apart than any timer. */
  async #settledCensus(ask: Ask): Promise<Census> {
    const parties = [...runnerParties, ...this.bots.filter((bot) => bot.habits.visits).map((bot) => bot.identity)];
    const deadline = performance.now() + settleMs;
    for (let before: Census | undefined; ; ) {
      await delay(1200);
      const census = await takeCensus(ask, parties, this.trades.accounts);
      if ((census.unsentMail === 0 && isDeepStrictEqual(census, before)) || performance.now() > deadline) return census;
      before = census;
    }
  }
}
