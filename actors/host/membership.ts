import { quote, SeamlineError } from '../../runtime/error.ts';
import { fingerprintOf } from '../../runtime/placement/fingerprint.ts';
import { hasPrecedence, Namesakes } from '../../runtime/placement/namesakes.ts';
import { type Heartbeat, heartbeatMs, meshProtocol } from '../../runtime/placement/roster.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { every } from '../../transport/clock/clock.ts';
import type { ChartUpdate, Station } from './station.ts';
import { handlerLimitMs } from './supervisor.ts';
import { Cleanup, type Topic } from './topic.ts';

const maxStartingInNews = 500;

export type Vitals = Pick<
  Heartbeat,
  'state' | 'leading' | 'claiming' | 'epoch' | 'starting' | 'beacons' | 'idle' | 'costs' | 'clients'
>;

/** A host's place in the mesh: its heartbeats, those of the others, and its copy of the coordinator's tables. */
export class Membership {
  /** After each heartbeat that is heard, this host's own included. */
  readonly pulse: Topic<Heartbeat>;
  readonly incompatible: Topic<SeamlineError>;
  readonly #station: Station;
  readonly #vitals: () => Vitals;
  readonly #world: Heartbeat['world'];
  readonly #namesakes: Namesakes;
  readonly #cleanup = new Cleanup();
  #chart = { generation: 0, number: 0 };
  #costs: Heartbeat['costs'] = {};
  #lagged = false;
  #chartAskedAt = -Infinity;
  #isQueued = false;
  #isStopped = false;

  constructor(station: Station, vitals: () => Vitals) {
    this.#station = station;
    this.pulse = station.topic();
    this.incompatible = station.topic();
    this.#vitals = vitals;
    this.#namesakes = new Namesakes({ id: station.id, name: station.options.name });
    this.#world = fingerprintOf(station.game.world);
  }

  /** Whether the atlas is a copy from the coordinator that now leads. */
  get isCharted(): boolean {
    return this.#chart.generation > 0 && this.#chart.generation === this.#station.roster.leader?.leading?.generation;
  }

  start(): void {
    const station = this.#station;
    this.#cleanup.add(
      station.listen<Heartbeat>(subjects.heartbeat, (beat) =>
        this.#hear(beat.id === station.id ? { ...beat, costs: this.#costs } : beat),
      ),
      station.listen<ChartUpdate>(subjects.chart, (update) => this.takeChart(update)),
      station.listen<string>(subjects.up, (key) => station.up.tell(key)),
      station.listen<string>(subjects.stalled, (id) => station.roster.excuse(id, handlerLimitMs)),
      station.options.supervisor.onStall(() => station.publish(subjects.stalled, station.id)),
      station.news.listen(() => this.#beatSoon()),
      every(station.clock, heartbeatMs, () => this.#beat(true)),
    );
    this.#beat(true);
  }

  /** The last heartbeat saves the others from waiting out the timeout. */
  stop(): void {
    this.#cleanup.run();
    this.#beat(false);
    this.#isStopped = true;
  }

  takeChart({ generation, number, full, rows }: ChartUpdate): void {
    const known = this.#chart;
    const isSameLeader = generation === known.generation;
    if (generation < known.generation || (isSameLeader && number <= known.number)) return;
    // A coordinator whose world differs is not to be followed, and its heartbeats never reach the roster.
    if (!this.#station.roster.alive.some(({ leading }) => leading?.generation === generation)) return;
    if (!full && !(isSameLeader && number === known.number + 1)) return this.#askForChart();
    this.#chart = { generation, number };
    this.#station.charted.tell(this.#station.atlas.apply(rows));
  }

  #beatSoon(): void {
    if (this.#isQueued) return;
    this.#isQueued = true;
    this.#station.clock.soon(() => {
      this.#isQueued = false;
      this.#beat(false);
    });
  }

  #beat(periodic: boolean): void {
    if (!this.#isStopped) this.#station.guard('A heartbeat', () => this.#publish(periodic));
  }

  #publish(periodic: boolean): void {
    const { id, options, clock, time, journals } = this.#station;
    const { name, roles } = options;
    const vitals = this.#vitals();
    // While a large world starts, a heartbeat for each piece of news would fill the link.
    if (!periodic && vitals.state === 'Serving' && vitals.starting.length > maxStartingInNews) return;
    this.#costs = vitals.costs;
    const beat: Heartbeat = {
      protocol: meshProtocol,
      world: this.#world,
      id,
      name,
      roles,
      hasStore: !journals.health.isLost,
      periodic,
      sentAt: clock.now(),
      time: time.now(),
      ...vitals,
      // They are most of a heartbeat, and only the coordinator reads them.
      costs: vitals.leading ? {} : vitals.costs,
    };
    this.#station.publish(subjects.heartbeat, beat);
  }

  #hear(beat: Heartbeat): void {
    const { id, roster, clock } = this.#station;
    const difference = this.#differenceFrom(beat);
    if (difference) return this.#object(beat, difference);
    if (this.#namesakes.hear(beat, roster.isNewcomer)) this.#objectToName(beat);
    const isNew = !roster.beatOf(beat.id);
    if (beat.id === id && beat.periodic) roster.echo(beat.sentAt, clock.now());
    roster.hear(beat);
    if (isNew && beat.id !== id) this.#beatSoon();
    if (beat.id !== id) this.#keepTime(beat);
    if (beat.leading && roster.leader === beat) {
      const isBehind = beat.leading.generation > this.#chart.generation || beat.leading.number > this.#chart.number;
      if (isBehind && (this.#lagged || beat.leading.generation > this.#chart.generation)) this.#askForChart();
      this.#lagged = isBehind;
    }
    this.pulse.tell(beat);
  }

  #keepTime(beat: Heartbeat): void {
    const { id, roster, time, loop } = this.#station;
    const { leader } = roster;
    if (leader === beat) return time.hear(beat.time, loop.isRunning);
    if (beat.state === 'Joining' || beat.state === 'Stopped') return;
    if (leader?.id === id) time.hearFollower(beat.time);
    // A newcomer may win the election, and must not bring its own clock to it.
    else if (!leader && !loop.isRunning) time.hear(beat.time, false);
  }

  #askForChart(): void {
    const { clock, id } = this.#station;
    if (clock.now() - this.#chartAskedAt < heartbeatMs / 2) return;
    this.#chartAskedAt = clock.now();
    this.#station.request({ type: 'chart', host: id });
  }

  #differenceFrom({ protocol, world }: Heartbeat): string | undefined {
    if (protocol !== meshProtocol)
      return `its Seamline speaks protocol ${quote(protocol)}, and this one ${meshProtocol}`;
    const parts = Object.keys(this.#world).filter((part) => world[part] !== this.#world[part]);
    return parts.length > 0 ? `its world has different ${parts.join(', and different ')}` : undefined;
  }

  #objectToName({ name }: Heartbeat): void {
    const station = this.#station;
    const clash = `Another host in the mesh has the name ${quote(name)}`;
    const advice = 'Give each host its own name, or leave the name out.';
    if (station.roster.isNewcomer)
      return this.incompatible.tell(new SeamlineError('BadOption', `${clash}, so this one cannot join. ${advice}`));
    station.report(
      'error',
      `host/${name}`,
      `${clash}. One was out of reach when the other joined. Stop one. ${advice}`,
    );
  }

  #object(beat: Heartbeat, difference: string): void {
    if (!hasPrecedence(beat, this.#station.id)) return;
    const message =
      `This host cannot join the mesh, because the host ${quote(beat.name)} is in it and ${difference}. ` +
      'Run the same code on every host. To change these, stop every host first, or use another mesh name.';
    this.incompatible.tell(new SeamlineError('Incompatible', message));
  }
}
