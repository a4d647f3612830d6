import type { ChildProcess } from 'node:child_process';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { address } from '../../runtime/base/address.ts';
import { choose, failure, messageOf, SeamlineError } from '../../runtime/base/error.ts';
import { checkName, checkNumber } from '../../runtime/base/value.ts';
import type { MeshStatus } from '../../runtime/schema/status.ts';
import { refuseStranger } from '../../transport/admin/guard.ts';
import { devPath, type MeshView } from '../../transport/wire/dev-protocol.ts';
import type { DevHosts } from '../host/dev-hosts.ts';
import { Crowd } from './crowd.ts';
import { regionsIn } from './regions.ts';

export { devMarker } from '../../transport/wire/dev-protocol.ts';

const maxBots = 200;
const maxRadiusMetres = 500;
/** Long enough to see the others take over. */
const downMs = 8000;

type Query = Readonly<Record<string, string | undefined>>;

/** The server's half of `devTools`. Only `seamline dev` has one, and it passes on no message of the page's choosing. */
export class PageTools {
  readonly #actions = new Map<string, (query: Query) => Promise<unknown>>([
    ['mesh', (query) => this.#mesh(query)],
    ['killHost', (query) => this.#killHost(query)],
    ['callCrowd', (query) => this.#callCrowd(query)],
    ['dismissCrowd', async () => this.#crowd?.dismiss()],
  ]);
  /** The killed hosts, each with the timer that starts it again. */
  readonly #down = new Map<string, NodeJS.Timeout>();
  #crowd: Crowd | undefined;
  #isClosed = false;

  constructor(
    private readonly hosts: DevHosts,
    private readonly startBots: (count: number) => ChildProcess,
    private readonly warn: (text: string) => void,
  ) {}

  /** A middleware. A browser names its page's origin in every POST, which keeps other sites' pages out. */
  readonly serve = (request: IncomingMessage, response: ServerResponse, next: () => void): void => {
    if (!request.url?.startsWith(devPath)) return next();
    const reply = (status: number, outcome: unknown): void =>
      void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(outcome));
    if (request.method !== 'POST' || refuseStranger(request, [])) {
      const message = 'seamline dev takes these only by POST, from its own page at localhost or an IP address.';
      return reply(403, failure(new SeamlineError('NotAllowed', message)));
    }
    this.#act(new URL(request.url, 'http://dev')).then(
      (value) => reply(200, { value }),
      (error: unknown) => reply(200, failure(error)),
    );
  };

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const timer of this.#down.values()) clearTimeout(timer);
    await this.#crowd?.dismiss();
  }

  async #act({ pathname, searchParams }: URL): Promise<unknown> {
    if (this.#isClosed) throw new SeamlineError('Stopped', 'seamline dev is stopping.');
    return choose(this.#actions, pathname.slice(devPath.length), 'an action')(Object.fromEntries(searchParams));
  }

  async #mesh({ pawn, scopeKey = '' }: Query): Promise<MeshView> {
    const { ask } = this.hosts;
    const [status, entity] = (await Promise.all([
      ask('mesh', 'sys.describe'),
      ask('mesh', 'sys.peek', { address: address('entity', checkName(pawn, 'pawn')) }),
    ])) as [MeshStatus, { host: string } | null];
    const names = new Set([...status.hosts.map(({ name }) => name), ...this.#down.keys()]);
    return {
      hosts: [...names]
        .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
        .map((name) => ({ name, isUp: !this.#down.has(name) })),
      regions: regionsIn(status, scopeKey).map((one) =>
        this.#down.has(one.host ?? '') ? { ...one, host: null } : one,
      ),
      host: entity?.host ?? null,
      crowd: this.#crowd?.size ?? null,
    };
  }

  async #killHost(query: Query): Promise<void> {
    const name = checkName(query.name, "The host's name");
    await this.hosts.ask(address('host', name), 'sys.kill');
    const revive = (): void =>
      void this.hosts
        .add(name)
        .catch((error: unknown) => this.warn(`${name} could not start again: ${messageOf(error)}`))
        .finally(() => this.#down.delete(name));
    clearTimeout(this.#down.get(name));
    this.#down.set(name, setTimeout(revive, downMs));
  }

  async #callCrowd(query: Query): Promise<void> {
    const order = {
      pawn: checkName(query.pawn, 'pawn'),
      bots: checkNumber(Number(query.bots ?? 24), 'bots', 1, maxBots, true),
      radius: checkNumber(Number(query.radius ?? 20), 'radius', 0, maxRadiusMetres),
    };
    if (this.#crowd) throw new SeamlineError('NotAllowed', 'There is a crowd already. Dismiss that one first.');
    const crowd = new Crowd(this.hosts.ask, this.startBots(order.bots), order, (error) =>
      this.warn(`In the crowd: ${messageOf(error)}`),
    );
    this.#crowd = crowd;
    void crowd.gone.then(() => (this.#crowd = undefined));
    await crowd.split.catch(async (error: unknown) => {
      await crowd.dismiss();
      throw error;
    });
  }
}
