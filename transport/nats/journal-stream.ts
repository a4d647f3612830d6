import { setTimeout as delay } from 'node:timers/promises';
import type { NatsConnection, StreamInfo } from 'nats';
import { SeamlineError } from '../../runtime/base/error.ts';
import { type Access, StoreFailure } from '../store/store.ts';
import type { Report } from './connect.ts';
import { type ApiError, apiErrors, type ApiReply, type JetStreamApi } from './jetstream-api.ts';
import { configOf, largestMessageBytes, repairKey, unsafeSettings } from './stream-config.ts';

/** The stream that holds the journals of one mesh. */
export interface JournalStream {
  readonly name: string;
  /** A journal's subject is this and its name. */
  readonly prefix: string;
}

export const journalStreamOf = (mesh: string): JournalStream => ({
  name: `seamline-${mesh}`,
  prefix: `seamline.${mesh}.journal.`,
});

export interface StreamSetup {
  readonly access: Access;
  readonly report: Report;
  /** Asked before the stream is made. Hosts that run without one have lost it. */
  readonly isRunning?: () => Promise<boolean>;
}

/** Outlasts an election, which takes up to 9 s. */
const openTimeoutMs = 20_000;
/** How long a new cluster may take to find its own servers, before too few are held against it. */
const peersTimeoutMs = 5000;
const retryDelayMs = 100;
/** For an account that insists on a size: the first is tried, and halved until it is granted. */
const maxBytesRange = { first: 4 * 1024 ** 3, last: 4 * 1024 ** 2 };

const jetStreamOff =
  'This NATS server or account has JetStream off. Enable it for the account, and put this in the configuration ' +
  'of the server: jetstream { store_dir: "/var/lib/nats", sync_interval: always }';

export function checkReplicas(replicas: number | undefined): void {
  if (replicas !== undefined && !(Number.isInteger(replicas) && replicas >= 1 && replicas <= 5)) {
    throw new Error(`\`replicas\` is ${replicas}. Use a whole number from 1 to 5; 3 survives the loss of one server.`);
  }
}

/** Before 2.10.23, servers that are killed can lose a replicated stream, or store its last entries twice. */
export function replicatesSafely(version: string): boolean {
  const [major, minor, patch] = version.split('.').map((part) => Number.parseInt(part, 10));
  return (major - 2 || minor - 10 || patch - 23) >= 0;
}

/** Finds or makes the stream, and waits until it has a leader. Any number of hosts may do so at once. */
export async function ensureJournalStream(
  api: JetStreamApi,
  mesh: string,
  replicas: number | undefined,
  { access, report, isRunning }: StreamSetup,
): Promise<JournalStream> {
  const { connection } = api;
  checkServer(connection);
  const stream = journalStreamOf(mesh);
  const wanted = replicas ?? (connection.info?.cluster ? 3 : 1);
  const start = performance.now();
  let maxBytes: number | undefined;
  let hasHosts: boolean | undefined;
  let isNew = false;
  for (;;) {
    let reply = await ask(api, `STREAM.INFO.${stream.name}`);
    if (reply.error?.err_code === apiErrors.streamNotFound) {
      if (access === 'read') throw new SeamlineError('NotFound', `NATS has no world for the mesh ${mesh}.`);
      checkReplication(connection, wanted, 'set `replicas` to 1');
      if (hasHosts) throw lost(stream, 'is gone, though hosts of its mesh are running', 'stop every host first');
      if (hasHosts === undefined) {
        // Then it looks again, since those hosts may just have made the stream.
        hasHosts = (await isRunning?.()) ?? false;
        continue;
      }
      isNew = true;
      reply = await ask(api, `STREAM.CREATE.${stream.name}`, configOf(stream.name, stream.prefix, wanted, maxBytes));
      const toTry = reply.error && nextMaxBytes(reply.error, maxBytes);
      if (toTry) {
        maxBytes = toTry;
        continue;
      }
    }
    const waitedMs = performance.now() - start;
    if (reply.error) {
      refuseIfHopeless(reply.error, wanted, waitedMs);
    } else if (!reply.cluster?.name || reply.cluster.leader) {
      checkStream(reply, stream, replicas);
      if (access === 'write') checkWritable(connection, reply, stream);
      if (isNew) report({ level: 'warn', address: 'mesh', message: newWorldNotice(reply) });
      return stream;
    }
    if (waitedMs > openTimeoutMs) {
      throw new Error(
        `The journals of mesh ${mesh} were not ready after ${openTimeoutMs / 1000} s. Check that most of the NATS ` +
          `servers are up, with JetStream on. The last answer: ${reply.error?.description ?? 'no leader'}`,
      );
    }
    await delay(retryDelayMs * (1 + Math.random()));
  }
}

function ask(api: JetStreamApi, endpoint: string, body?: object): Promise<ApiReply<StreamInfo>> {
  return api.call<StreamInfo>(endpoint, body).catch((error: Error) => ({
    error: { err_code: 0, description: error.message },
  }));
}

function nextMaxBytes({ err_code: code, description }: ApiError, tried: number | undefined): number | undefined {
  if (tried === undefined) return code === apiErrors.maxBytesRequired ? maxBytesRange.first : undefined;
  const isTooLarge = code === apiErrors.maxBytesTooLarge || /storage|resource/.test(description);
  return isTooLarge && tried > maxBytesRange.last ? tried / 2 : undefined;
}

function newWorldNotice({ config: { name, max_bytes: maxBytes } }: StreamInfo): string {
  const size = ` The account requires a size, so it holds ${maxBytes / 1024 ** 2} MiB: nats stream edit ${name} --max-bytes <size> changes that.`;
  return (
    `NATS had no stream ${name}, so it was made, and the world starts empty. If there should be a world, ` +
    `stop every host, and check the mesh's name and the servers' store_dir.${maxBytes > 0 ? size : ''}`
  );
}

function lost({ name }: JournalStream, what: string, wayToEmpty: string): Error {
  return new SeamlineError(
    'StoredData',
    `The NATS stream ${name} ${what}. Restore it from a backup. To start an empty world instead, ${wayToEmpty}.`,
  );
}

function checkWritable(connection: NatsConnection, { config, state }: StreamInfo, stream: JournalStream): void {
  const unsafe = unsafeSettings(config);
  if (unsafe) throw new Error(unsafe);
  checkReplication(connection, config.num_replicas, `run \`nats stream edit ${stream.name} --replicas 1\``);
  // A trim always leaves an entry.
  if (state.messages === 0 && state.last_seq > 0)
    throw lost(stream, 'held a world, and has been emptied', `run: nats stream rm ${stream.name}`);
}

function checkReplication({ info }: NatsConnection, replicas: number, wayToOne: string): void {
  if (replicas === 1 || info === undefined || replicatesSafely(info.version)) return;
  throw new Error(
    `NATS ${info.version} can damage replicated journals when a server restarts. Upgrade every server to 2.10.23 or later, ` +
      `which keeps what is stored. Or ${wayToOne}, and the world will depend on one server.`,
  );
}

function checkServer({ info }: NatsConnection): void {
  if (info === undefined) return;
  // In a cluster, other servers may have JetStream where this one has not.
  if (!info.jetstream && !info.cluster) throw new Error(jetStreamOff);
  if (info.max_payload < largestMessageBytes) {
    throw new Error(
      `NATS takes messages of ${info.max_payload} bytes, and journals need ${largestMessageBytes}. Set max_payload to 1MB or more.`,
    );
  }
}

function refuseIfHopeless({ err_code: code, description }: ApiError, replicas: number, waitedMs: number): void {
  if (code === apiErrors.notEnabled || code === apiErrors.notEnabledForAccount) throw new Error(jetStreamOff);
  if (code === apiErrors.insufficientStorage || code === apiErrors.accountResourcesExceeded) {
    throw new StoreFailure(`JetStream has no room for the journals (${description}). Raise its storage limit.`);
  }
  const noPeers = code === apiErrors.noSuitablePeers || code === apiErrors.insufficientResources;
  if (code === apiErrors.replicasNeedCluster || (noPeers && waitedMs > peersTimeoutMs)) {
    throw new Error(
      `NATS has too few servers for ${replicas} replicas (${description}). ` +
        'Lower `replicas`, or add servers with JetStream on and storage to spare.',
    );
  }
}

function checkStream({ config }: StreamInfo, { name, prefix }: JournalStream, replicas: number | undefined): void {
  if (!config.subjects?.includes(`${prefix}*`)) {
    throw new Error(`The NATS stream ${name} exists, but does not hold ${prefix}*. Choose another \`mesh\` name.`);
  }
  if (replicas !== undefined && Number(config.metadata?.[repairKey] ?? config.num_replicas) !== replicas) {
    throw new Error(
      `\`replicas\` is ${replicas}, but the journals were made with ${config.num_replicas}. ` +
        `Leave it out, or change the stream: nats stream edit ${name} --replicas ${replicas}`,
    );
  }
}
