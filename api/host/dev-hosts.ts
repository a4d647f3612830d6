import { withMoreChoices } from '../../actors/admin/admin-endpoint.ts';
import type { About } from '../../actors/admin/protocol.ts';
import { Trial } from '../../actors/release/trial.ts';
import { parseAddress } from '../../runtime/base/address.ts';
import { choices, quote, SeamlineError } from '../../runtime/base/error.ts';
import { readStored } from '../../runtime/entity/record.ts';
import type { GameModel } from '../../runtime/schema/model.ts';
import type { Ask, Line } from '../../transport/admin/line.ts';
import type { LocalHosts } from './local-hosts.ts';

export const maxDevHosts = 16;

function advise(error: unknown): never {
  if (!(error instanceof SeamlineError) || !['StoredData', 'Incompatible'].includes(error.code)) throw error;
  throw new SeamlineError(error.code, `${error.message} To start from an empty world, restart with --fresh.`);
}

/** The hosts of `seamline dev`, which also take messages that add one or kill one. */
export class DevHosts implements Line {
  #game: GameModel | undefined;
  /** Restarts and additions take turns, and asks wait for a restart rather than fail. */
  #settled: Promise<unknown> = Promise.resolve();
  #named = 0;

  constructor(
    private readonly hosts: LocalHosts,
    private readonly count: number,
  ) {}

  /** Replaces the hosts that there are with hosts of this game. */
  run(game: GameModel): Promise<void> {
    return this.#inTurn(async () => {
      const running = this.hosts.all.filter(({ state }) => state === 'Serving').map(({ node }) => node.name);
      const names = running.length > 0 ? running : Array.from({ length: this.count }, () => this.#nextName());
      await this.#checkFit(game).catch(advise);
      this.#game = game;
      await this.hosts.drain();
      await Promise.all(names.map((name) => this.hosts.add(game, name))).catch(advise);
    });
  }

  /** Starts another host, or given its name, one that was killed. */
  add(given?: string): Promise<{ name: string }> {
    return this.#inTurn(async () => {
      if (!this.#game) throw new SeamlineError('Stopped', 'The game has not started yet.');
      if (this.hosts.all.length >= maxDevHosts)
        throw new SeamlineError('LimitReached', `seamline dev runs at most ${maxDevHosts} hosts.`);
      const name = given ?? this.#nextName();
      await this.hosts.add(this.#game, name);
      return { name };
    });
  }

  readonly ask: Ask = async (to, name, payload, options) => {
    const address = parseAddress(to);
    if (address.type === 'mesh' && name === 'sys.addHost') return this.add();
    await this.#settled;
    if (address.type === 'host' && name === 'sys.kill') return this.#kill(address.name);
    const value = await this.hosts.ask(to, name, payload, options).catch((error: unknown) => {
      throw withMoreChoices(error, { mesh: ['sys.addHost'], host: ['sys.kill'] }[address.type as string] ?? []);
    });
    return address.type === 'mesh' && name === 'sys.about' ? { ...(value as About), dev: true } : value;
  };

  readonly listen: Line['listen'] = (type, hear) => this.hosts.listen(type, hear);

  /** The hosts are all replaced at once, so the new code is tried while the old can still play on. */
  async #checkFit(game: GameModel): Promise<void> {
    const { all } = this.hosts;
    if (all.length > 0) await new Trial({ ...all[0].node.context, game }).examine('doubted');
    // Some of these are not committed yet.
    const works = all.flatMap(({ node }) =>
      node.work.reconciler.actors.map((actor) => actor.getSnapshot().context.work),
    );
    for (const { sim } of works)
      for (const entity of sim?.entities.byId.values() ?? []) readStored(game, entity.toRecord());
  }

  #kill(name: string): void {
    const { all } = this.hosts;
    const host = all.find(({ node }) => node.name === name);
    if (host) return host.kill();
    const names = all.map(({ node }) => node.name);
    throw new SeamlineError('NotFound', `There is no host ${quote(name)}. ${choices(names)}`);
  }

  #nextName(): string {
    return `host-${++this.#named}`;
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#settled.then(work);
    this.#settled = result.catch(() => {});
    return result;
  }
}
