import { headers, type StreamInfo } from 'nats';
import type { Report } from './connect.ts';
import type { ApiReply, JetStreamApi } from './jetstream-api.ts';
import type { JournalStream } from './journal-stream.ts';

/** JetStream's number for that refusal. */
const clusterUnavailable = 10008;
/** On the leader's own server a read wins about nine races in ten, and a purge, which is replicated first, one in six. */
const maxTries = 24;
const checkGapMs = 1000;
const moveGapMs = 2000;
const complaintGapMs = 60_000;

const deniesLeader = (reply: ApiReply<Partial<StreamInfo>>): boolean =>
  reply.error ? reply.error.err_code === clusterUnavailable : !!reply.cluster?.name && !reply.cluster.leader;

/**
 * A server that has reached its storage limit stops hearing the stream's leader, and from then on answers every request
 * about the stream with "no leader". NATS passes on only the first answer, so the leader's is often lost, and on that
 * server's own connections always. This asks again, and moves to another server if that does not help.
 */
export class Dissent {
  #checkAt = 0;
  #isLedUntil = 0;
  #moveAt = 0;
  #quietUntil = 0;

  constructor(
    private readonly api: Pick<JetStreamApi, 'connection' | 'request'>,
    private readonly stream: JournalStream,
    private readonly report: Report,
  ) {}

  /** `ask` must be safe to repeat. In a true election, its first answer is given. */
  async outlast<Body>(ask: () => Promise<ApiReply<Body>>, isRead: boolean): Promise<ApiReply<Body>> {
    for (let tries = 1; ; tries++) {
      const reply = await ask();
      if (!deniesLeader(reply as ApiReply<Partial<StreamInfo>>) || !this.#isLed()) return reply;
      if (tries < maxTries) continue;
      if (isRead) this.#move();
      return reply;
    }
  }

  /** Only a leader listens for entries. It refuses this one, so nothing is stored. */
  #isLed(): boolean {
    const now = performance.now();
    if (now >= this.#checkAt) {
      this.#checkAt = now + checkGapMs;
      const refused = headers();
      refused.set('Nats-Expected-Stream', '~');
      this.api.request(`${this.stream.prefix}~leader`, '', refused).then(
        () => (this.#isLedUntil = performance.now() + 3 * checkGapMs),
        () => (this.#isLedUntil = 0),
      );
    }
    return now < this.#isLedUntil;
  }

  #move(): void {
    const now = performance.now();
    if (now < this.#moveAt) return;
    this.#moveAt = now + moveGapMs;
    this.api.connection.reconnect().catch(() => {});
    if (now < this.#quietUntil) return;
    this.#quietUntil = now + complaintGapMs;
    const message =
      `The NATS stream ${this.stream.name} has a leader, but a server says that it has none, so another server is tried. ` +
      'If this goes on, look for "resource limits exceeded" in their logs, and restart that server with more storage.';
    this.report({ level: 'warn', address: 'mesh', message });
  }
}
