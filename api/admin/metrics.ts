import { AggregatorRegistry, collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Meter } from '../../actors/shared/meter.ts';
import type { LocalHost } from '../host/local-host.ts';

const buckets = [0.5, 1, 2, 4, 8, 16, 33, 66, 125, 250, 500, 1000, 2500, 10_000].map((ms) => ms / 1000);

const hostGauges: [name: string, help: string, read: (host: LocalHost) => number][] = [
  ['containers', 'Containers that the host has loaded', ({ node }) => node.work.reconciler.actors.length],
  [
    'pieces',
    'Pieces of split containers that the host runs',
    ({ node }) => node.work.simulations.filter(({ place, placement }) => placement.splits.listingOf(place)).length,
  ],
  ['clients', 'Connected players', ({ node }) => node.work.gateway.clientCount],
  ['queued_logins', 'Logins that wait for room', ({ node }) => node.work.gateway.queuedCount],
  ['load', 'The share of a core that it takes to run every tick', ({ node }) => node.context.pace.reading.load],
  ['speed', '1, or the share of its ticks that an overloaded host runs', ({ node }) => node.context.pace.reading.speed],
  ['full', '1 while the mesh has no room for new logins', ({ node }) => Number(node.context.capacity.room.isFull)],
  ['wanted_hosts', 'Hosts that the load of the whole mesh wants', ({ node }) => node.context.capacity.room.wantedHosts],
  ['leading', '1 if the host is the coordinator', ({ node }) => Number(node.work.coordinator.leading !== undefined)],
  ['ready', '1 if the host should be sent players', (host) => Number(host.unreadiness === undefined)],
  ['search_lag_seconds', 'Age of the oldest change that search lacks', ({ node }) => node.work.search.lagSeconds],
  ['hosts', 'Hosts that this one hears, itself included', ({ node }) => node.context.detector.alive.length],
  ['quarantined_containers', 'In the whole mesh', ({ node }) => node.context.placement.quarantined.size],
];

/** Handlers are timed for this long after a scrape, which is twice Prometheus's default interval. */
const profileMs = 120_000;

let processRegistry: Registry | undefined;

/** Node's own figures. Their monitors cannot be stopped, so a process has one set, however many hosts it starts. */
function processMetrics(): Registry {
  if (!processRegistry) collectDefaultMetrics({ register: (processRegistry = new Registry()) });
  return processRegistry;
}

/** One process's metrics, as plain data. */
export type Figures = Awaited<ReturnType<Registry['getMetricsAsJSON']>>;

/** What a process's hosts measure, in Prometheus's terms. */
export class Metrics {
  static readonly contentType = Registry.PROMETHEUS_CONTENT_TYPE;
  readonly meter: Meter;
  readonly #registry = Registry.merge([processMetrics()]);
  readonly #problems = this.#counter('problems_total', 'Warnings and errors, logged or not', 'level');
  readonly #handlerSeconds = this.#counter('handler_seconds_total', 'Time in handlers', 'host', 'kind', 'handler');
  readonly #handlerCalls = this.#counter('handler_calls_total', 'Runs of handlers', 'host', 'kind', 'handler');
  readonly #gauges = hostGauges.map(([name, help, read]) => ({
    read,
    gauge: new Gauge({ ...this.#naming(name, help), labelNames: ['host'] }),
  }));

  constructor() {
    const seconds = (name: string, help: string): Histogram => new Histogram({ ...this.#naming(name, help), buckets });
    const tick = seconds('tick_seconds', 'Time from the start of a tick to its frames being sent');
    const commit = seconds('commit_seconds', "Time from a journal's append to its acknowledgement");
    const handover = seconds('handover_seconds', 'Time from the start of the tick that sent an entity to its arrival');
    const loan = seconds('loan_seconds', 'Time that a handler which borrowed waited for its loans');
    const undone = this.#counter('loans_undone_total', 'Handlers that borrowed, and then refused or failed');
    const late = this.#counter('late_handovers_total', 'Handovers that missed the next tick');
    const crossings = this.#counter('crossings_total', 'Entities that went through a portal');
    const refusals = this.#counter('portal_refusals_total', 'Entities that a portal stopped', 'reason');
    const closed = this.#counter('connections_closed_total', 'Connections that a gateway ended or refused', 'reason');
    const journalBytes = this.#tally('journal_bytes_total', 'Bytes committed');
    const busBytes = this.#tally('bus_bytes_total', 'Bytes published to the bus');
    const frameBytes = this.#tally('client_bytes_total', "Bytes of players' frames");
    this.meter = {
      tick: (_, ms) => tick.observe(ms / 1000),
      commit: (ms, bytes) => {
        commit.observe(ms / 1000);
        journalBytes(bytes);
      },
      frame: frameBytes,
      published: busBytes,
      closed: (reason) => closed.inc({ reason }),
      event: (event) => {
        if (event.type === 'crossed') crossings.inc();
        if (event.type === 'refused') refusals.inc({ reason: event.reason });
        if (event.type === 'loan') loan.observe(Math.max(0, event.ms) / 1000);
        if (event.type === 'loan' && event.isUndone) undone.inc();
        if (event.type !== 'handover' || event.from === null) return;
        handover.observe(Math.max(0, event.ms) / 1000);
        if (event.lateTicks > 0) late.inc();
      },
    };
  }

  countProblem(level: string): void {
    this.#problems.inc({ level });
  }

  countDeaths(read: () => number): void {
    const counter = new Counter({
      ...this.#naming('host_deaths_total', 'Host processes that died or froze'),
      collect() {
        counter.reset();
        counter.inc(read());
      },
    });
  }

  render(hosts: readonly LocalHost[]): Promise<string> {
    return this.#measure(hosts).metrics();
  }

  figures(hosts: readonly LocalHost[]): Promise<Figures> {
    return this.#measure(hosts).getMetricsAsJSON();
  }

  /** Each process keeps series of its own, since a sum would fall whenever one was replaced. */
  static renderAll(processes: readonly (readonly [host: string, figures: Figures])[]): Promise<string> {
    const labelled = processes.map(([host, figures]) =>
      figures.map((metric) => ({
        ...metric,
        aggregator: 'sum',
        values: metric.values.map((value) => ({ ...value, labels: { ...value.labels, host } })),
      })),
    );
    return AggregatorRegistry.aggregate(labelled).metrics();
  }

  #measure(hosts: readonly LocalHost[]): Registry {
    for (const { gauge, read } of this.#gauges) {
      gauge.reset();
      for (const host of hosts) gauge.set({ host: host.node.name }, read(host));
    }
    this.#handlerSeconds.reset();
    this.#handlerCalls.reset();
    for (const { node } of hosts) {
      node.context.profiler.keepOn(profileMs);
      for (const { kind, handler, calls, ms } of node.context.profiler.totals) {
        this.#handlerSeconds.inc({ host: node.name, kind, handler }, ms / 1000);
        this.#handlerCalls.inc({ host: node.name, kind, handler }, calls);
      }
    }
    return this.#registry;
  }

  #naming(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: `seamline_${name}`, help, registers: [this.#registry] };
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ ...this.#naming(name, help), labelNames });
  }

  /** A counter for the paths that run once a client a tick: a plain sum, until it is scraped. */
  #tally(name: string, help: string): (amount: number) => void {
    let sum = 0;
    const counter = new Counter({
      ...this.#naming(name, help),
      collect() {
        counter.inc(sum);
        sum = 0;
      },
    });
    return (amount) => void (sum += amount);
  }
}
