import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cp, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { connect } from 'nats';
import { freePorts } from './free-port.ts';
import { natsProgram } from './nats-program.ts';
import { tether } from './tether.ts';
import { until } from './until.ts';

export interface NatsSetup {
  /** 1 by default. More make a cluster. */
  readonly nodes?: number;
  /** On by default. */
  readonly jetstream?: boolean;
  /** JetStream's disk allowance: on each node, or node by node. */
  readonly maxStorageBytes?: number | readonly number[];
  /** More lines for every node's configuration file, such as `authorization` or `tls` blocks. */
  readonly config?: string;
}

export interface NatsCluster {
  /** Every node's URL, to pass as `servers`. */
  readonly servers: string[];
  readonly nodes: readonly NatsNode[];
  /** Waits until a running node leads the stream that holds the journals of `mesh`. */
  streamLeader(mesh?: string): Promise<NatsNode>;
  /** Has leaders step down until that node leads the default mesh's stream. */
  elect(node: NatsNode): Promise<void>;
  /** That stream as its leader reports it. */
  stream(mesh?: string): Promise<StreamReport>;
  /** Ends every node and deletes their data. */
  stop(): Promise<void>;
}

export interface StreamReport {
  name: string;
  config: { num_replicas: number };
  state: { bytes: number; messages: number; last_seq: number; num_subjects?: number; num_deleted?: number };
  cluster?: { leader?: string; replicas?: { current: boolean }[] };
}

/** The part of the monitoring page `/jsz` that is read here. */
interface JetStreamReport {
  meta_cluster?: { leader?: string; replicas?: { current: boolean }[] };
  account_details?: { stream_detail?: StreamReport[] }[];
}

const maxLogLength = 16_384;
const maxStartAttempts = 4;
/** Most clusters form within a second. Each attempt is given this much more than the one before. */
const formingMs = 6000;

class NotFormed extends Error {}

/** One `nats-server` process. Its ports and data outlast a kill. */
export class NatsNode {
  #child: ChildProcess | undefined;
  #paused = false;
  #log = '';

  constructor(
    readonly name: string,
    readonly url: string,
    private readonly monitorPort: number,
    private readonly configFile: string,
    readonly storeFolder: string,
  ) {}

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** Neither killed nor paused. */
  get running(): boolean {
    return this.#child !== undefined && !this.#paused;
  }

  /** The end of what the server printed. */
  get log(): string {
    return this.#log;
  }

  /** SIGKILL. Resolves once the process is gone. */
  async kill(): Promise<void> {
    const child = this.#child;
    if (child === undefined) return;
    child.kill('SIGKILL');
    await once(child, 'close');
  }

  pause(): void {
    this.#paused = this.#child?.kill('SIGSTOP') ?? false;
  }

  resume(): void {
    this.#child?.kill('SIGCONT');
    this.#paused = false;
  }

  /** Starts the server, after killing it if it runs. Resolves once it takes clients. */
  async restart(): Promise<void> {
    await this.kill();
    const child = spawn(natsProgram(), ['-c', this.configFile], { stdio: ['ignore', 'ignore', 'pipe'] });
    this.#child = tether(child);
    this.#paused = false;
    this.#log = '';
    await new Promise<void>((resolve, reject) => {
      child.stderr.on('data', (text: Buffer) => {
        this.#log = (this.#log + text.toString()).slice(-maxLogLength);
        if (this.#log.includes('Server is ready')) resolve();
      });
      child.once('error', reject);
      child.once('close', () => {
        this.#child = undefined;
        reject(new Error(`nats-server ${this.name} stopped before it was ready:\n${this.#log}`));
      });
    });
  }

  /** Copies what it has stored. Gives the function that takes it back to that, and restarts it. */
  async backUp(): Promise<() => Promise<void>> {
    const copy = `${this.storeFolder}-backup`;
    await this.kill();
    await cp(this.storeFolder, copy, { recursive: true });
    await this.restart();
    return async () => {
      await this.kill();
      await rm(this.storeFolder, { recursive: true });
      await rename(copy, this.storeFolder);
      await this.restart();
    };
  }

  /** SIGINT, on which it writes out all that it holds. */
  async stop(): Promise<void> {
    const child = this.#child;
    if (child?.kill('SIGINT')) await once(child, 'close');
  }

  /** Its own replica of the stream that holds the journals of `mesh`. */
  async stream(mesh = 'default'): Promise<StreamReport | undefined> {
    const report = await this.monitor<JetStreamReport>('jsz?accounts=true&streams=true&config=true');
    const streams = report.account_details?.flatMap((account) => account.stream_detail ?? []);
    return streams?.find(({ name }) => name === `seamline-${mesh}`);
  }

  /** One of the server's monitoring pages, such as `connz?subs=1`. It needs no credentials. */
  async monitor<Report>(page: string, timeoutMs = 2000): Promise<Report> {
    const response = await fetch(`http://127.0.0.1:${this.monitorPort}/${page}`, {
      signal: AbortSignal.timeout(timeoutMs),
    });
    return (await response.json()) as Report;
  }
}

/** Starts NATS on free loopback ports in a temporary folder, and resolves once it can take a stream. */
export async function startNats(setup: NatsSetup = {}): Promise<NatsCluster> {
  for (let attempt = 1; ; attempt++) {
    const cluster = await layOut(setup);
    try {
      for (const node of cluster.nodes) await node.restart();
      if (cluster.nodes.length > 1 && setup.jetstream !== false) await untilFormed(cluster.nodes, attempt * formingMs);
      return cluster;
    } catch (error) {
      await cluster.stop();
      // Another process can take a port between our finding it free and the server binding it. And on a busy machine,
      // about one new cluster in fifty elects a leader that never counts one of its servers, however long it is given.
      const lostPort = cluster.nodes.some((node) => node.log.includes('address already in use'));
      if (!(lostPort || error instanceof NotFormed) || attempt === maxStartAttempts) throw error;
    }
  }
}

async function layOut(setup: NatsSetup): Promise<NatsCluster> {
  const { nodes: count = 1, jetstream = true, maxStorageBytes, config = '' } = setup;
  const folder = await mkdtemp(join(tmpdir(), 'seamline-nats-'));
  const ports = await freePorts(3 * count);
  const routePorts = ports.slice(2 * count);
  const routes = routePorts.map((port) => `"nats://127.0.0.1:${port}"`).join(', ');

  const nodes: NatsNode[] = [];
  for (let index = 0; index < count; index++) {
    const name = `node-${index}`;
    const [clientPort, monitorPort] = [ports[index], ports[count + index]];
    const lines = [`server_name: ${name}`, `listen: "127.0.0.1:${clientPort}"`, `http: "127.0.0.1:${monitorPort}"`];
    const maxBytes = typeof maxStorageBytes === 'object' ? maxStorageBytes[index] : maxStorageBytes;
    const allowance = maxBytes === undefined ? '' : `, max_file_store: ${maxBytes}`;
    if (jetstream) lines.push(`jetstream { store_dir: ${JSON.stringify(join(folder, name))}${allowance} }`);
    // A killed server's port can go to another test's cluster, whose name keeps this one's routes out.
    if (count > 1)
      lines.push(
        `cluster { name: ${basename(folder)}, listen: "127.0.0.1:${routePorts[index]}", routes: [${routes}] }`,
      );
    const configFile = join(folder, `${name}.conf`);
    await writeFile(configFile, [...lines, config, ''].join('\n'));
    nodes.push(new NatsNode(name, `nats://127.0.0.1:${clientPort}`, monitorPort, configFile, join(folder, name)));
  }

  const lead = (mesh = 'default') => until(`a leader of the journals of ${mesh}`, () => findLeader(nodes, mesh));
  return {
    servers: nodes.map((node) => node.url),
    nodes,
    streamLeader: async (mesh) => (await lead(mesh)).node,
    async elect(wanted) {
      const operator = await connect({ servers: wanted.url });
      // A request is sent only once the last has been answered. One that came late would depose the winner.
      for (let leader; (leader = (await lead()).node) !== wanted; ) {
        const reply = await operator
          .request('$JS.API.STREAM.LEADER.STEPDOWN.seamline-default', '', { timeout: 10_000 })
          .catch(() => undefined);
        if (reply?.json<{ success?: true }>().success)
          await until('another leader', async () => (await lead()).node !== leader, 3000).catch(() => {});
      }
      await operator.close();
    },
    stream: async (mesh) => (await lead(mesh)).stream,
    async stop() {
      await Promise.all(nodes.map((node) => node.kill()));
      await rm(folder, { recursive: true, force: true });
    },
  };
}

async function untilFormed(nodes: readonly NatsNode[], timeoutMs: number): Promise<void> {
  let views: JetStreamReport['meta_cluster'][] = [];
  const isFormed = async (): Promise<boolean> => {
    views = await Promise.all(nodes.map(async (node) => (await node.monitor<JetStreamReport>('jsz')).meta_cluster));
    return views.some(
      (view, index) =>
        view?.leader === nodes[index].name &&
        view.replicas?.filter((replica) => replica.current).length === nodes.length - 1,
    );
  };
  await until('a leader that sees every node', isFormed, timeoutMs).catch((cause: unknown) => {
    throw new NotFormed(`The NATS cluster did not form. Its servers saw ${JSON.stringify(views)}.`, { cause });
  });
}

async function findLeader(nodes: readonly NatsNode[], mesh: string) {
  for (const node of nodes.filter((candidate) => candidate.running)) {
    const stream = await node.stream(mesh);
    if (stream === undefined) continue;
    // Only its own word counts: followers go on naming a dead leader until the next election.
    // A server that has just restarted also names itself, but no followers, until it has rejoined the group.
    const hasGroup = stream.config.num_replicas === 1 || stream.cluster?.replicas !== undefined;
    if (nodes.length === 1 || (stream.cluster?.leader === node.name && hasGroup)) return { node, stream };
  }
  return undefined;
}
