import { setTimeout as delay } from 'node:timers/promises';
import type { NatsConnection, StreamInfo } from 'nats';
import { type Access, maxEntryBytes, StoreFailure } from '../store/store.ts';
import { type ApiError, type ApiReply, apiErrors, callApi } from './jetstream-api.ts';

/** The stream that holds the journals of one mesh. */
export interface JournalStream {
  readonly name: string;
  /** A journal's subject is this and its name. */
  readonly prefix: string;
}

/** Outlasts an election, which takes up to 9 s. */
const openTimeoutMs = 20_000;
/** How long a new cluster may take to find its own servers, before too few are held against it. */
const peersTimeoutMs = 5000;
const retryDelayMs = 100;
/** Half of the fence: an append that lost its place is caught by its id for this long. */
const duplicateWindowNs = 120e9;
const headerAllowanceBytes = 4096;

export function checkReplicas(replicas: number | undefined): void {
  if (replicas !== undefined && !(Number.isInteger(replicas) && replicas >= 1 && replicas <= 5)) {
    throw new Error(`\`replicas\` is ${replicas}. Use a whole number from 1 to 5; 3 survives the loss of one server.`);
  }
}

/** A 2.9 server that restarts can store its last entries twice, and number all later ones unlike the other replicas. */
export const replicatesSafely = (version: string): boolean => !/^2\.\d\./.test(version);

/** Finds or makes the stream, and waits until it has a leader. Any number of hosts may do so at once. */
export async function ensureJournalStream(
  connection: NatsConnection,
  mesh: string,
  replicas: number | undefined,
  access: Access,
): Promise<JournalStream> {
  checkServer(connection);
  const stream: JournalStream = { name: `seamline-${mesh}`, prefix: `seamline.${mesh}.journal.` };
  const wanted = replicas ?? (connection.info?.cluster ? 3 : 1);
  const start = performance.now();
  for (;;) {
    let reply = await ask(connection, `STREAM.INFO.${stream.name}`);
    if (reply.error?.err_code === apiErrors.streamNotFound) {
      checkReplication(connection, wanted, 'set `replicas` to 1');
      reply = await ask(connection, `STREAM.CREATE.${stream.name}`, configOf(stream, wanted));
    }
    const waitedMs = performance.now() - start;
    if (reply.error) {
      refuseIfHopeless(reply.error, wanted, waitedMs);
    } else if (!reply.cluster?.name || reply.cluster.leader) {
      checkStream(reply, stream, replicas);
      if (access === 'write')
        checkReplication(connection, reply.config.num_replicas, `run \`nats stream edit ${stream.name} --replicas 1\``);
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

function ask(connection: NatsConnection, endpoint: string, body?: object): Promise<ApiReply<StreamInfo>> {
  return callApi<StreamInfo>(connection, endpoint, body).catch((error: Error) => ({
    error: { err_code: 0, description: error.message },
  }));
}

function configOf({ name, prefix }: JournalStream, replicas: number): object {
  return {
    name,
    subjects: [`${prefix}*`],
    num_replicas: replicas,
    storage: 'file',
    retention: 'limits',
    // Should an operator set a limit, refuse new entries and never drop old ones.
    discard: 'new',
    duplicate_window: duplicateWindowNs,
    // Followers answer direct gets, and can be behind.
    allow_direct: false,
  };
}

function checkReplication({ info }: NatsConnection, replicas: number, wayToOne: string): void {
  if (replicas === 1 || info === undefined || replicatesSafely(info.version)) return;
  throw new Error(
    `NATS ${info.version} can damage replicated journals when a server restarts. Upgrade every server to 2.10 or later, ` +
      `which keeps what is stored. Or ${wayToOne}, and the world will depend on one server.`,
  );
}

function checkServer({ info }: NatsConnection): void {
  if (info === undefined) return;
  // In a cluster, other servers may have JetStream where this one has not.
  if (!info.jetstream && !info.cluster) throw jetStreamOff();
  const neededBytes = maxEntryBytes + headerAllowanceBytes;
  if (info.max_payload < neededBytes) {
    throw new Error(
      `NATS takes messages of ${info.max_payload} bytes, and journals need ${neededBytes}. Set max_payload to 1MB or more.`,
    );
  }
}

function refuseIfHopeless({ err_code: code, description }: ApiError, replicas: number, waitedMs: number): void {
  if (code === apiErrors.notEnabled || code === apiErrors.notEnabledForAccount) throw jetStreamOff();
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
  if (!config.subjects.includes(`${prefix}*`)) {
    throw new Error(`The NATS stream ${name} exists, but does not hold ${prefix}*. Choose another \`mesh\` name.`);
  }
  if (replicas !== undefined && config.num_replicas !== replicas) {
    throw new Error(
      `\`replicas\` is ${replicas}, but the journals were made with ${config.num_replicas}. ` +
        `Leave it out, or change the stream: nats stream edit ${name} --replicas ${replicas}`,
    );
  }
}

function jetStreamOff(): Error {
  return new Error('This NATS server or account has JetStream off. Start nats-server with -js, or enable it there.');
}
