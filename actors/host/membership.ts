import { quote, SeamlineError } from '../../runtime/base/error.ts';
import { type Heartbeat, heartbeatMs, meshProtocol } from '../../runtime/placement/failure-detector.ts';
import { fingerprintOf } from '../../runtime/placement/fingerprint.ts';
import { hasPrecedence, Namesakes } from '../../runtime/placement/namesakes.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { every } from '../../transport/clock/clock.ts';
import type { HostContext, PlacementUpdate } from '../shared/host-context.ts';
import { handlerLimitMs } from '../shared/supervisor.ts';
import { Cleanup, type Topic } from '../shared/topic.ts';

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
  readonly #context: HostContext;
  readonly #vitals: () => Vitals;
  readonly #world: Heartbeat['world'];
  readonly #namesakes: Namesakes;
  readonly #cleanup = new Cleanup();
  #tables = { generation: 0, number: 0 };
  #costs: Heartbeat['costs'] = {};
  #lagged = false;
  #placementAskedAt = -Infinity;
  #isQueued = false;
  #isStopped = false;

  constructor(context: HostContext, vitals: () => Vitals) {
    this.#context = context;
    this.pulse = context.topic();
    this.incompatible = context.topic();
    this.#vitals = vitals;
    this.#namesakes = new Namesakes({ id: context.id, name: context.options.name });
    this.#world = fingerprintOf(context.game.world);
  }

  /** Whether the placement view is a copy from the coordinator that now leads. */
  get hasPlacement(): boolean {
    return (
      this.#tables.generation > 0 && this.#tables.generation === this.#context.detector.leader?.leading?.generation
    );
  }

  start(): void {
    const context = this.#context;
    this.#cleanup.add(
      context.listen<Heartbeat>(subjects.heartbeat, (beat) =>
        this.#hear(beat.id === context.id ? { ...beat, costs: this.#costs } : beat),
      ),
      context.listen<PlacementUpdate>(subjects.placement, (update) => this.takePlacement(update)),
      context.listen<string>(subjects.up, (key) => context.up.tell(key)),
      context.listen<string>(subjects.stalled, (id) => context.detector.excuse(id, handlerLimitMs)),
      context.options.supervisor.onStall(() => context.publish(subjects.stalled, context.id)),
      context.news.listen(() => this.#beatSoon()),
      every(context.clock, heartbeatMs, () => this.#beat(true)),
    );
    this.#beat(true);
  }

  /** The last heartbeat saves the others from waiting out the timeout. */
  stop(): void {
    this.#cleanup.run();
    this.#beat(false);
    this.#isStopped = true;
  }

  takePlacement({ generation, number, full, rows }: PlacementUpdate): void {
    const known = this.#tables;
    const isSameLeader = generation === known.generation;
    if (generation < known.generation || (isSameLeader && number <= known.number)) return;
    // A coordinator whose world differs is not to be followed, and its heartbeats never reach the failure detector.
    if (!this.#context.detector.alive.some(({ leading }) => leading?.generation === generation)) return;
    if (!full && !(isSameLeader && number === known.number + 1)) return this.#askForPlacement();
    this.#tables = { generation, number };
    this.#context.placementChanged.tell(this.#context.placement.apply(rows));
  }

  #beatSoon(): void {
    if (this.#isQueued) return;
    this.#isQueued = true;
    this.#context.clock.soon(() => {
      this.#isQueued = false;
      this.#beat(false);
    });
  }

  #beat(periodic: boolean): void {
    if (!this.#isStopped) this.#context.guard('A heartbeat', () => this.#publish(periodic));
  }

  #publish(periodic: boolean): void {
    const { id, options, clock, time, journals } = this.#context;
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
    this.#context.publish(subjects.heartbeat, beat);
  }

  #hear(beat: Heartbeat): void {
    const { id, detector, clock } = this.#context;
    const difference = this.#differenceFrom(beat);
    if (difference) return this.#object(beat, difference);
    if (this.#namesakes.hear(beat, detector.isNewcomer)) this.#objectToName(beat);
    const isNew = !detector.beatOf(beat.id);
    if (beat.id === id && beat.periodic) detector.echo(beat.sentAt, clock.now());
    detector.hear(beat);
    if (isNew && beat.id !== id) this.#beatSoon();
    if (beat.id !== id) this.#keepTime(beat);
    if (beat.leading && detector.leader === beat) {
      const isBehind = beat.leading.generation > this.#tables.generation || beat.leading.number > this.#tables.number;
      if (isBehind && (this.#lagged || beat.leading.generation > this.#tables.generation)) this.#askForPlacement();
      this.#lagged = isBehind;
    }
    this.pulse.tell(beat);
  }

  #keepTime(beat: Heartbeat): void {
    const { id, detector, time, loop } = this.#context;
    const { leader } = detector;
    if (leader === beat) return time.hear(beat.time, loop.isRunning);
    if (beat.state === 'Joining' || beat.state === 'Stopped') return;
    if (leader?.id === id) time.hearFollower(beat.time);
    // A newcomer may win the election, and must not bring its own clock to it.
    else if (!leader && !loop.isRunning) time.hear(beat.time, false);
  }

  #askForPlacement(): void {
    const { clock, id } = this.#context;
    if (clock.now() - this.#placementAskedAt < heartbeatMs / 2) return;
    this.#placementAskedAt = clock.now();
    this.#context.request({ type: 'chart', host: id });
  }

  #differenceFrom({ protocol, world }: Heartbeat): string | undefined {
    if (protocol !== meshProtocol)
      return `its Seamline speaks protocol ${quote(protocol)}, and this one ${meshProtocol}`;
    const parts = Object.keys(this.#world).filter((part) => world[part] !== this.#world[part]);
    return parts.length > 0 ? `its world has different ${parts.join(', and different ')}` : undefined;
  }

  #objectToName({ name }: Heartbeat): void {
    const context = this.#context;
    const clash = `Another host in the mesh has the name ${quote(name)}`;
    const advice = 'Give each host its own name, or leave the name out.';
    if (context.detector.isNewcomer)
      return this.incompatible.tell(new SeamlineError('BadOption', `${clash}, so this one cannot join. ${advice}`));
    context.report(
      'error',
      `host/${name}`,
      `${clash}. One was out of reach when the other joined. Stop one. ${advice}`,
    );
  }

  #object(beat: Heartbeat, difference: string): void {
    if (!hasPrecedence(beat, this.#context.id)) return;
    const message =
      `This host cannot join the mesh, because the host ${quote(beat.name)} is in it and ${difference}. ` +
      'Run the same code on every host. To change these, stop every host first, or use another mesh name.';
    this.incompatible.tell(new SeamlineError('Incompatible', message));
  }
}
