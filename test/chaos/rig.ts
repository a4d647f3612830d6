import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startHost } from 'seamline/host';
import { openLine } from '../../api/admin/connect-mesh.ts';
import type { MeshStatus } from '../../runtime/schema/status.ts';
import type { Bus } from '../../transport/bus/bus.ts';
import { openNatsBus } from '../../transport/nats/nats-bus.ts';
import { HostProcess } from '../cluster/seamline.ts';
import { freePorts } from '../support/free-port.ts';
import { type NatsCluster, startNats } from '../support/nats.ts';
import type { Ask } from './census.ts';
import * as traders from './game.mjs';
import { Tap } from './tap.ts';

const tradersUrl = new URL('game.mjs', import.meta.url).href;

/** A module that the hosts load too, and so with no TypeScript that Node cannot run. */
export interface GameModule {
  readonly url: string;
  readonly game: any;
  /** A release of its own for each number from 1, which fits what the others stored. */
  readonly patched: (number: number, fits?: boolean) => any;
}

/** The processes under test: hosts on NATS, or one host on the embedded store. */
export abstract class Rig {
  hosts: HostProcess[] = [];
  /** Hosts that ended by themselves. */
  readonly crashes: string[] = [];

  /** What names its store to the `seamline` command. */
  storeFlags: readonly string[] = [];

  /** The code that is in place. */
  game: any;
  patches = 0;
  /** When every server of the store was last down, in `performance.now()`. */
  storeDownAt = -Infinity;
  readonly #folder = mkdtempSync(join(tmpdir(), 'seamline-chaos-code-'));
  readonly #file = join(this.#folder, 'server.mjs');

  constructor(private readonly source: GameModule = { ...traders, url: tradersUrl }) {
    this.deploy(0);
  }

  /** Puts code in place, for the hosts that start from now on. Patch 0 is the game itself. */
  deploy(patch: number, fits = true): void {
    const { url, game, patched } = this.source;
    const isPlain = patch === 0 && fits;
    this.game = isPlain ? game : patched(patch, fits);
    const code = isPlain ? 'game' : `patched(${patch}, ${fits})`;
    writeFileSync(this.#file, `import { game, patched } from ${JSON.stringify(url)};\nexport default ${code};\n`);
  }

  /** Starts the hosts, on a world that `populate` has filled. */
  abstract open(populate: (ask: Ask) => Promise<void>): Promise<void>;

  /** Lends `work` a way to ask the mesh. */
  abstract asking<T>(work: (ask: Ask) => Promise<T>): Promise<T>;

  async stop(): Promise<void> {
    await Promise.all(this.hosts.map((host) => host.end('SIGKILL')));
    rmSync(this.#folder, { recursive: true, force: true });
  }

  protected async layOut(names: readonly string[], flags: readonly string[]): Promise<void> {
    const store = flags.findIndex((flag) => flag === '--nats' || flag === '--data');
    this.storeFlags = flags.slice(store, store + 2);
    const ports = await freePorts(names.length);
    this.hosts = names.map((name, index) => new HostProcess(name, ports[index], [this.#file, ...flags]));
    for (const host of this.hosts)
      host.onCrash = ({ code, output }) => this.crashes.push(`${host.name} ended with ${code}: ${output.slice(-1500)}`);
  }

  protected async through<T>(options: object, work: (ask: Ask) => Promise<T>): Promise<T> {
    // Last in name order, and so in line for the lead.
    const probe: any = await startHost(this.game, { name: 'probe', port: 0, onProblem: () => {}, ...options });
    try {
      return await work((to, name, payload) => probe.ask(to, name, payload, { timeoutSeconds: 20 }));
    } finally {
      await probe.stop();
    }
  }
}

export class NatsRig extends Rig {
  nats!: NatsCluster;
  tap!: Tap;
  #bus: Bus | undefined;

  /** Starts NATS, but not yet the hosts. */
  async prepare({ nodes = 3, hosts = 3 } = {}): Promise<void> {
    this.nats = await startNats({ nodes });
    this.#bus = await openNatsBus({ servers: this.nats.servers });
    this.tap = new Tap(this.#bus);
    const names = Array.from({ length: hosts }, (_, index) => `host-${index + 1}`);
    await this.layOut(names, ['--nats', this.nats.servers.join(',')]);
  }

  async open(populate: (ask: Ask) => Promise<void>): Promise<void> {
    await Promise.all(this.hosts.map((host) => host.start()));
    await this.asking(populate);
  }

  asking<T>(work: (ask: Ask) => Promise<T>): Promise<T> {
    return this.through({ nats: { servers: this.nats.servers }, roles: ['gateway'] }, work);
  }

  async status(): Promise<MeshStatus> {
    const line = await openLine({ nats: { servers: this.nats.servers } });
    return (line.ask('mesh', 'sys.describe', undefined, {}) as Promise<MeshStatus>).finally(() => line.close());
  }

  override async stop(): Promise<void> {
    await super.stop();
    await this.#bus?.close();
    await this.nats?.stop();
  }
}

export class EmbeddedRig extends Rig {
  readonly data = mkdtempSync(join(tmpdir(), 'seamline-chaos-'));

  prepare(): Promise<void> {
    return this.layOut(['solo'], ['--data', this.data]);
  }

  async open(populate: (ask: Ask) => Promise<void>): Promise<void> {
    await this.asking(populate);
    await this.hosts[0].start();
  }

  /** The store has room for one process, so the host is killed first. What `work` sees has thus survived a SIGKILL. */
  async asking<T>(work: (ask: Ask) => Promise<T>): Promise<T> {
    await this.hosts[0].end('SIGKILL');
    return this.through({ data: this.data }, work);
  }

  override async stop(): Promise<void> {
    await super.stop();
    rmSync(this.data, { recursive: true, force: true });
  }
}
