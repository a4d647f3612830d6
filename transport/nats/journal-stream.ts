import { setTimeout as delay } from 'node:timers/promises';
import type { NatsConnection, StreamInfo } from 'nats';
import { maxEntryBytes, StoreFailure } from '../store/store.ts';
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

/** Finds or makes the stream, and waits until it has a leader. Any number of hosts may do so at once. */
export async function ensureJournalStream(
  connection: NatsConnection,
  mesh: string,
  replicas: number | undefined,
): Promise<JournalStream> {
  checkServer(connection);
  const stream: JournalStream = { name: `seamline-${mesh}`, prefix: `seamline.${mesh}.journal.` };
  const wanted = replicas ?? (connection.info?.cluster ? 3 : 1);
  const start = performance.now();
  for (;;) {
    const reply = await findOrCreate(connection, stream, wanted).catch(
      (error: Error): ApiReply<StreamInfo> => ({ error: { err_code: 0, description: error.message } }),
    );
    const waitedMs = performance.now() - start;
    if (reply.error) {
      refuseIfHopeless(reply.error, wanted, waitedMs);
    } else if (!reply.cluster?.name || reply.cluster.leader) {
      checkStream(reply, stream, replicas);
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

async function findOrCreate(
  connection: NatsConnection,
  { name, prefix }: JournalStream,
  replicas: number,
): Promise<ApiReply<StreamInfo>> {
  const found = await callApi<StreamInfo>(connection, `STREAM.INFO.${name}`);
  if (found.error?.err_code !== apiErrors.streamNotFound) return found;
  return callApi<StreamInfo>(connection, `STREAM.CREATE.${name}`, {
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
  });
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
