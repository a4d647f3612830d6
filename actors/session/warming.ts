import type { ActorKey } from '../../runtime/base/actor-key.ts';
import { streamsBehind } from '../../runtime/interest/windows.ts';
import { noPortal, type Warm } from '../../runtime/simulation/signal.ts';
import { farFace } from '../../runtime/topology/face.ts';
import { linkKey } from '../../transport/wire/play-protocol.ts';
import type { HostContext } from '../shared/host-context.ts';
import type { PlayerConnection } from './player-connection.ts';
import type { Viewer } from './viewer.ts';

type Context = Pick<HostContext, 'clock' | 'send' | 'placement' | 'replicas' | 'subscriptions'>;

/** A link asks its members every second, so one that has stopped has closed or dropped this member. */
const forgetMs = 3000;
const retryMs = 2000;
const maxLinks = 64;

interface Warmup {
  readonly ask: Warm;
  stage: 'syncing' | 'framing' | 'loading' | 'ready' | 'failed';
  askedAt: number;
  streams: readonly ActorKey[];
  /** The viewer's count of surveys when the streams were in step. */
  surveys: number;
  request: number;
  error?: string;
  failedAt?: number;
}

/** Gets one client ready for the links that it is a member of and for its teleports, and tells them when it is. */
export class Warming {
  readonly #warmups = new Map<string, Warmup>();
  #requests = 0;

  constructor(
    private readonly context: Context,
    private readonly pawn: string,
    private readonly login: number,
    private readonly connection: PlayerConnection,
    private readonly viewer: Viewer,
  ) {}

  asked(ask: Warm): void {
    const key = linkKey(ask.link);
    let warmup = this.#warmups.get(key);
    if (warmup?.ask.scopeKey !== ask.scopeKey) {
      if (!warmup && this.#warmups.size >= maxLinks) return;
      warmup = { ask, stage: 'syncing', askedAt: 0, streams: [ask.link.container], surveys: 0, request: 0 };
      this.#warmups.set(key, warmup);
      this.#watch();
    }
    warmup.askedAt = this.context.clock.now();
    this.#report(warmup);
  }

  /** The socket is ordered, so a client that is asked after a frame with the window in it holds that window. */
  advance(): void {
    if (this.#warmups.size === 0) return;
    for (const warmup of this.#warmups.values()) {
      if (warmup.stage === 'syncing' && this.#hasStreams(warmup)) {
        warmup.stage = 'framing';
        warmup.surveys = this.viewer.surveySoon();
      } else if (warmup.stage === 'framing' && this.viewer.surveys > warmup.surveys) {
        const { scopeKey, template } = warmup.ask;
        warmup.stage = 'loading';
        this.connection.notify({ type: 'warm', request: (warmup.request = ++this.#requests), scopeKey, template });
      }
    }
  }

  answered(request: number, error: string | undefined): void {
    const warmup = [...this.#warmups.values()].find((each) => each.request === request && each.stage === 'loading');
    if (!warmup) return;
    warmup.stage = error === undefined ? 'ready' : 'failed';
    warmup.error = error === undefined ? undefined : `loadContent failed on the client: ${error}`;
    warmup.failedAt = this.context.clock.now();
    this.#report(warmup);
  }

  poll(now: number): void {
    if (this.#warmups.size === 0) return;
    for (const [key, warmup] of this.#warmups) {
      if (warmup.stage === 'failed' && now - warmup.failedAt! > retryMs) warmup.stage = 'syncing';
      if (now - warmup.askedAt > forgetMs && this.#warmups.delete(key)) this.#watch();
    }
  }

  #hasStreams(warmup: Warmup): boolean {
    const { replicas, placement, subscriptions } = this.context;
    const { container, portal: id, party } = warmup.ask.link;
    // A teleport has no window to look through first.
    if (id === noPortal) return true;
    const link = replicas.streams.get(container)?.linksOf(id).get(party);
    const place = placement.places.get(container);
    const portal = place && placement.added.portalOf(place, id);
    if (!portal || !link?.members.includes(this.pawn)) return false;
    warmup.streams = [container, ...streamsBehind(placement, farFace(portal, link.far))];
    this.#watch();
    return warmup.streams.every((key) => subscriptions.isHeard(key));
  }

  #watch(): void {
    this.viewer.alsoWatch([...this.#warmups.values()].flatMap(({ streams }) => streams));
  }

  #report({ ask: { link }, stage, error }: Warmup): void {
    const { pawn: member, login } = this;
    this.context.send(link.container, { type: 'warmth', link, member, login, ready: stage === 'ready', error });
  }
}
