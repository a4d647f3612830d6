import type { AnyActorRef } from 'xstate';
import { quote, SeamlineError } from '../../runtime/error.ts';
import { applyRows, type Changes, type Image, Ledger, rowsOf } from '../../runtime/ledger/ledger.ts';
import { type ActorKey, containerKey, coordinatorKey } from '../../runtime/mail/actor-key.ts';
import { address } from '../../runtime/mail/address.ts';
import type { Letter } from '../../runtime/mail/letter.ts';
import { Post } from '../../runtime/mail/post.ts';
import type { Signal } from '../../runtime/mail/signal.ts';
import { Chart } from '../../runtime/placement/chart.ts';
import { Horizon } from '../../runtime/placement/horizon.ts';
import { Planner } from '../../runtime/placement/planner.ts';
import { Quarantine } from '../../runtime/placement/quarantine.ts';
import type { Heartbeat } from '../../runtime/placement/roster.ts';
import { chartTables } from '../../runtime/placement/rows.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import type { Journal } from '../../transport/store/journal.ts';
import { reply } from '../ask/reply.ts';
import type { CoordinatorRequest, Station } from '../host/station.ts';
import { Cleanup } from '../host/topic.ts';
import { Committer } from '../journaled/committer.ts';
import { isStamped, storedTime } from '../journaled/stored-time.ts';
import { MeshRequests } from './mesh-requests.ts';
import { Scopes } from './scopes.ts';

/** Machines' clocks may differ by less than this with nothing wrong. */
const minReportedLagMs = 5000;

/** What the coordinator does while it leads. Hosts hear of a decision only once it is committed. */
export class Leadership {
  readonly chart: Chart;
  readonly planner: Planner;
  readonly quarantine: Quarantine;
  readonly scopes: Scopes;
  readonly ledger: Ledger;
  /** Nothing until its first commit has landed. */
  published: Heartbeat['leading'];
  readonly #station: Station;
  readonly #generation: number;
  readonly #committer: Committer;
  readonly #lost: (error: unknown) => void;
  readonly #horizon: Horizon;
  readonly #post: Post;
  readonly #requests: MeshRequests;
  /** The tables as hosts may know them. */
  readonly #committed: Image;
  readonly #cleanup = new Cleanup();
  readonly #knownHosts = new Set<string>();
  #isFirstRound = true;
  #isQueued = false;
  #isStopped = false;

  constructor(station: Station, journal: Journal, image: Image, actor: AnyActorRef, lost: (error: unknown) => void) {
    if (image.get('meta')?.has('importing')) {
      throw new SeamlineError(
        'StoredData',
        'An import into this store did not finish. Import again, into a new data folder or mesh name.',
      );
    }
    this.#station = station;
    this.#lost = lost;
    this.#generation = journal.generation;
    this.#committed = new Map(chartTables.map((name) => [name, new Map(image.get(name))]));
    const writtenAt = storedTime(image, station.game.world, station.time.now());
    this.ledger = new Ledger(image);
    this.chart = new Chart(station.game.world, this.ledger);
    this.#horizon = new Horizon(this.ledger);
    this.#resumeTime(writtenAt);
    // In an older world only the containers can tell the time, and their alarms are set by it.
    if (!isStamped(image)) for (const key of this.chart.alarms.keys()) this.#wakeLater(key);
    this.quarantine = new Quarantine(this.chart, (key, reason, waitMs) => {
      const { id } = this.chart.places.get(key)!;
      const release = `send "mesh" the message sys.release with { "container": ${quote(id)} }`;
      const retry = `It will be tried again in ${waitMs / 1000} s. To try sooner, ${release}.`;
      station.report('error', address('container', id), `It is quarantined: ${reason} ${retry}`);
    });
    this.planner = new Planner(this.chart, station.roster, station.atlas, this.quarantine);
    this.scopes = new Scopes(station, this.chart, this.planner, actor);
    this.#post = new Post(coordinatorKey, this.ledger, station.postPorts, {
      open: (letter) => this.obey(letter),
      returned: () => {},
    });
    this.#requests = new MeshRequests(station, this);
    this.#committer = new Committer(station, journal, this.ledger, {
      committed: (changes) => this.#publish(changes),
      lost,
    });
  }

  get isSettled(): boolean {
    return this.#committer.isSettled;
  }

  start(): void {
    const { chart } = this;
    const station = this.#station;
    this.#cleanup.add(
      station.listen<CoordinatorRequest>(subjects.coordinator, (request) => this.#hear(request)),
      station.listenAs(coordinatorKey, (signal) => this.#receive(signal)),
    );
    if (!chart.secrets.get('signingKey'))
      chart.secrets.set('signingKey', station.options.entropy() + station.options.entropy());
    // A container that is new must be populated, and one that has changed may have entities to pass on.
    for (const key of chart.adoptWorld()) if (chart.places.get(key)!.size[0] > 0) this.#wakeLater(key);
    this.scopes.restore();
    this.ledger.afterCommit(() => {
      this.published ??= { generation: this.#generation, number: 0 };
      station.news.tell();
      station.publish(subjects.up, coordinatorKey);
    });
    this.#committer.hurry();
  }

  stop(): void {
    this.#isStopped = true;
    this.#cleanup.run();
    this.scopes.stop();
  }

  /** `isRound` marks this host's own periodic heartbeat, on which all leases are looked over. */
  pulse(beat: Heartbeat, isRound: boolean): void {
    if (this.published) this.#guarded(() => this.#review(beat, isRound));
  }

  wake(key: ActorKey): void {
    const instance = this.chart.instanceOf(key);
    if (instance === undefined) this.planner.wake(key);
    else this.scopes.activate(instance);
  }

  /** An order from game code, by mail, or from a script. */
  obey(letter: Letter): void {
    const { chart } = this;
    if (letter.type === 'createContainer') {
      if (!chart.places.get(containerKey(letter.place.id))) this.wake(chart.putPlace(letter.place)!);
    } else if (letter.type === 'activate') {
      chart.putInstance(letter.scopeKey, letter.template);
      this.scopes.activate(letter.scopeKey);
    } else if (letter.type === 'door') {
      chart.putDoor(letter.door);
    } else if (letter.type === 'discard') {
      const scope = chart.scopes.get(letter.scopeKey);
      if (!scope || scope.discarded) return;
      chart.scopes.set(letter.scopeKey, { ...scope, life: scope.life + 1, discarded: true });
      // Its containers empty themselves when they see the new life.
      this.scopes.activate(letter.scopeKey);
    }
  }

  #review(beat: Heartbeat, isRound: boolean): void {
    if (!this.#knownHosts.has(beat.id) && this.#station.roster.has(beat.id)) this.#welcome(beat);
    if (beat.state === 'Draining') this.quarantine.noteDrain();
    // A host's atlas is what says which containers are neighbours.
    const isCharted = this.#station.atlas.places.size > 0;
    if (
      isCharted &&
      (isRound || beat.state === 'Stopped' || (beat.state === 'Draining' && !beat.periodic) || this.#isFirstRound)
    ) {
      this.#isFirstRound = false;
      for (const key of this.planner.review(this.#station.time.now())) this.wake(key);
    }
    if (isRound) this.#post.chase();
    this.scopes.review(isRound);
    this.#decideSoon();
  }

  /** A fault in the middle of a decision leaves the tables in doubt, so the next leader reads them afresh. */
  #guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#lost(error);
    }
  }

  #resumeTime(writtenAt: number): void {
    const { time, roster } = this.#station;
    const behindMs = writtenAt - time.now();
    // A host that is serving has kept the time.
    if (behindMs <= 0 || roster.alive.some(({ state }) => state !== 'Joining')) return time.reach(writtenAt);
    time.reach(Math.max(writtenAt, this.#horizon.time));
    if (behindMs < minReportedLagMs) return;
    const lag = `This machine's clock is ${Math.round(behindMs / 1000)} s behind the stored world's`;
    this.#station.report(
      'warn',
      'mesh',
      `${lag}. The world goes on from its own time, so self.now is ahead of the clock.`,
    );
  }

  #wakeLater(key: ActorKey): void {
    const lease = this.chart.leases.get(key);
    if (!lease?.host && !lease?.quarantine) this.chart.lease(key, { host: null, wakeAt: 0 });
  }

  #welcome(beat: Heartbeat): void {
    for (const id of this.#knownHosts) if (!this.#station.roster.beatOf(id)) this.#knownHosts.delete(id);
    this.#knownHosts.add(beat.id);
    this.quarantine.welcome(beat);
  }

  #hear(request: CoordinatorRequest): void {
    if (request.type === 'chart') {
      // The chart is what lets a host in, and one whose name is taken is kept off the roster.
      if (!this.#station.roster.has(request.host)) return;
      const update = this.published && { ...this.published, full: true, rows: rowsOf(this.#committed) };
      return update && this.#station.order(request.host, { type: 'chart', update });
    }
    if (request.type === 'wake') this.wake(request.key);
    else this.planner.takeBack(request.host, request.returned, this.#station.time.now());
    this.#decideSoon();
  }

  #receive(signal: Signal): void {
    if (signal.type === 'mail') this.#post.receive(signal);
    if (signal.type === 'ask') {
      const answer = this.#requests.answer(signal);
      this.ledger.afterCommit(() => reply(this.#station, signal, answer));
    }
    this.#decideSoon();
  }

  /** Everything that arrives together is placed together and shares a commit. */
  #decideSoon(): void {
    if (this.#isQueued) return;
    this.#isQueued = true;
    this.#station.clock.soon(() => {
      this.#isQueued = false;
      if (this.#isStopped) return;
      this.#guarded(() => {
        this.planner.place();
        this.#horizon.tend(this.#station.time.now(), this.chart.owned.size > 0);
        if (this.ledger.hasWork) this.#committer.hurry();
      });
    });
  }

  #publish(changes: Changes): void {
    const changed = changes.rows.filter(
      ([table, key, value]) => this.#committed.has(table) && this.#committed.get(table)!.get(key) !== value,
    );
    applyRows(this.#committed, changed);
    if (!this.published || changed.length === 0) return;
    this.published = { generation: this.#generation, number: this.published.number + 1 };
    this.#station.publish(subjects.chart, { ...this.published, full: false, rows: changed });
  }
}
