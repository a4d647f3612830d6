import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startHost } from 'seamline/host';
import type { Bus } from '../../transport/bus/bus.ts';
import { openNatsBus } from '../../transport/nats/nats-bus.ts';
import { HostProcess } from '../cluster/seamline.ts';
import { freePorts } from '../support/free-port.ts';
import { type NatsCluster, startNats } from '../support/nats.ts';
import type { Ask } from './census.ts';
import { game } from './game.mjs';
import { Tap } from './tap.ts';

export const gameFile = fileURLToPath(new URL('game.mjs', import.meta.url));

/** The processes under test: hosts on NATS, or one host on the embedded store. */
export abstract class Rig {
  hosts: HostProcess[] = [];
  /** Hosts that ended by themselves. */
  readonly crashes: string[] = [];

  /** What names its store to the `seamline` command. */
  storeFlags: readonly string[] = [];

  /** Starts the hosts, on a world that `populate` has filled. */
  abstract open(populate: (ask: Ask) => Promise<void>): Promise<void>;

  /** Lends `work` a way to ask the mesh. */
  abstract asking<T>(work: (ask: Ask) => Promise<T>): Promise<T>;

  async stop(): Promise<void> {
    await Promise.all(this.hosts.map((host) => host.end('SIGKILL')));
  }

  protected async layOut(names: readonly string[], flags: readonly string[], file = gameFile): Promise<void> {
    const store = flags.findIndex((flag) => flag === '--nats' || flag === '--data');
    this.storeFlags = flags.slice(store, store + 2);
    const ports = await freePorts(names.length);
    this.hosts = names.map((name, index) => new HostProcess(name, ports[index], [file, ...flags]));
    for (const host of this.hosts)
      host.onCrash = ({ code, output }) => this.crashes.push(`${host.name} ended with ${code}: ${output.slice(-1500)}`);
  }

  protected async through<T>(options: object, work: (ask: Ask) => Promise<T>): Promise<T> {
    // Last in name order, and so in line for the lead.
    const probe: any = await startHost(game, { name: 'probe', port: 0, onProblem: () => {}, ...options });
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
