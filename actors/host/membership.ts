import { quote, SeamlineError } from '../../runtime/base/error.ts';
import { inLine } from '../../runtime/placement/clusters.ts';
import { type Heartbeat, heartbeatMs, meshProtocol } from '../../runtime/placement/failure-detector.ts';
import { hasPrecedence, Namesakes } from '../../runtime/placement/namesakes.ts';
import { subjects } from '../../transport/bus/subjects.ts';
import { every } from '../../transport/clock/clock.ts';
import { Cleanup } from '../shared/cleanup.ts';
import { coalesce } from '../shared/coalesce.ts';
import type { Emitter } from '../shared/emitter.ts';
import { handlerLimitMs } from '../shared/handler-watchdog.ts';
import type { HostContext, MeshView } from '../shared/host-context.ts';

type Context = MeshView &
  Pick<HostContext, 'id' | 'name' | 'roles' | 'clock' | 'watchdog' | 'guard' | 'report' | 'createEmitter'> &
  Pick<HostContext, 'journals' | 'listen' | 'publish'>;

/** The hosts next in line to lead, which every host hears, so that an election need not have all of them speak. */
const deputies = 2;

export type Vitals = Pick<
  Heartbeat,
  'state' | 'leading' | 'claiming' | 'clients' | 'usage' | 'room' | 'site' | 'standby' | 'switch'
>;

/**
 * A host's heartbeats, and those of the others. Every host hears the coordinator, its deputies, and any host that is not
 * simply serving. The rest are quiet: the coordinator hears them, and tells the others only when that changes.
 */
export class Membership {
  /** After each heartbeat that is heard, this host's own included. */
  readonly heartbeats: Emitter<Heartbeat>;
  /** The same for hosts of other releases. */
  readonly strangers: Emitter<Heartbeat>;
  readonly incompatible: Emitter<SeamlineError>;
  readonly #namesakes: Namesakes;
  readonly #cleanup = new Cleanup();
  readonly #beatSoon: () => void;
  #stopHearingQuiet: (() => void) | undefined;
  #isStopped = false;

  constructor(
    private readonly context: Context,
    private readonly vitals: () => Vitals,
  ) {
    this.heartbeats = context.createEmitter();
    this.strangers = context.createEmitter();
    this.incompatible = context.createEmitter();
    this.#beatSoon = coalesce(context.clock, () => this.#beat(false));
    this.#namesakes = new Namesakes({ id: context.id, name: context.name });
  }

  start(): void {
    const context = this.context;
    this.#cleanup.add(
      context.listen<Heartbeat>(subjects.heartbeat, (beat) => this.#hear(beat)),
      context.listen<Heartbeat>(subjects.echo(context.id), (beat) => this.#hear(beat)),
      () => this.#stopHearingQuiet?.(),
      context.listen<string>(subjects.stalled, (id) => context.detector.excuse(id, handlerLimitMs)),
      context.watchdog.onStall(() => context.publish(subjects.stalled, context.id)),
      context.news.listen(this.#beatSoon),
      every(context.clock, heartbeatMs, () => this.#beat(true)),
    );
    this.#chooseSubjects();
    this.#beat(true);
  }

  /** The last heartbeat saves the others from waiting out the timeout. */
  stop(): void {
    this.#cleanup.run();
    this.#isStopped = true;
    this.context.guard('A heartbeat', () => this.#publish(false, { ...this.vitals(), state: 'Stopped' }));
  }

  #beat(periodic: boolean): void {
    if (!this.#isStopped) this.context.guard('A heartbeat', () => this.#publish(periodic, this.vitals()));
  }

  #publish(periodic: boolean, vitals: Vitals): void {
    const { id, name, roles, clock, time, journals, releases } = this.context;
    const isQuiet = this.#mayBeQuiet(vitals);
    if (isQuiet && !periodic) return;
    const beat: Heartbeat = {
      protocol: meshProtocol,
      release: releases.own.id,
      reign: releases.newest,
      id,
      name,
      roles,
      hasStore: !journals.health.isLost,
      ...(journals.health.isLostAlone && { givesWay: true }),
      periodic,
      sentAt: clock.now(),
      time: time.now(),
      ...vitals,
      ...(isQuiet && { isQuiet }),
    };
    for (const subject of isQuiet ? [subjects.quietHeartbeat, subjects.echo(id)] : [subjects.heartbeat])
      this.context.publish(subject, beat);
  }

  #mayBeQuiet({ state, leading, claiming }: Vitals): boolean {
    const { id, name, detector, journals } = this.context;
    if (state !== 'Serving' || leading || claiming || journals.health.isLost || !detector.isTrusting) return false;
    const { alive } = detector;
    const line = inLine(alive).filter((beat) => beat.state === 'Serving' && beat.hasStore && !beat.leading);
    const hasNamesake = alive.some((beat) => beat.name === name && beat.id !== id);
    return !hasNamesake && line.findIndex((beat) => beat.id === id) >= deputies;
  }

  #chooseSubjects(): void {
    const context = this.context;
    if (!context.detector.isTrusting && !this.#isStopped) {
      this.#stopHearingQuiet ??= context.listen<Heartbeat>(subjects.quietHeartbeat, (beat) => this.#hear(beat));
    } else {
      this.#stopHearingQuiet?.();
      this.#stopHearingQuiet = undefined;
    }
  }

  #hear(beat: Heartbeat): void {
    const { id, detector, clock, releases } = this.context;
    if (beat.protocol !== meshProtocol) return this.#refuseProtocol(beat);
    releases.note(beat.reign);
    if (beat.release !== releases.own.id) return this.#hearStranger(beat);
    if (this.#namesakes.hear(beat, detector.isNewcomer)) this.#reportNameClash(beat);
    const isNew = !detector.beatOf(beat.id);
    if (beat.id === id && beat.periodic)
      for (const each of [detector, releases.others]) each.echo(beat.sentAt, clock.now());
    detector.hear(beat);
    if (isNew && beat.id !== id) this.#beatSoon();
    if (beat.id !== id) this.#syncTime(beat);
    this.#chooseSubjects();
    this.heartbeats.tell(beat);
  }

  #hearStranger(beat: Heartbeat): void {
    const { releases, time, loop } = this.context;
    if (!releases.others.beatOf(beat.id)) this.#beatSoon();
    releases.others.hear(beat);
    if (!loop.isRunning && !releases.isInCharge && releases.others.leader === beat) time.hear(beat.time, false);
    this.strangers.tell(beat);
  }

  #syncTime(beat: Heartbeat): void {
    const { id, detector, time, loop } = this.context;
    const { leader } = detector;
    if (leader === beat) return time.hear(beat.time, loop.isRunning);
    if (beat.state === 'Joining' || beat.state === 'Stopped') return;
    if (leader?.id === id) time.hearFollower(beat.time);
    // A newcomer may win the election, and must not bring its own clock to it.
    else if (!leader && !loop.isRunning) time.hear(beat.time, false);
  }

  #reportNameClash({ name }: Heartbeat): void {
    const clash = `Another host in the mesh has the name ${quote(name)}`;
    const advice = 'Give each host its own name, or leave the name out.';
    if (this.context.detector.isNewcomer)
      return this.incompatible.tell(new SeamlineError('BadOption', `${clash}, so this one cannot join. ${advice}`));
    const cause = 'One was out of reach when the other joined. Stop one.';
    this.context.report('error', `host/${name}`, `${clash}. ${cause} ${advice}`);
  }

  #refuseProtocol(beat: Heartbeat): void {
    if (!hasPrecedence(beat, this.context.id)) return;
    const message =
      `This host cannot join the mesh, because the host ${quote(beat.name)} is in it and its Seamline speaks ` +
      `protocol ${quote(beat.protocol)}, and this one ${meshProtocol}. To upgrade Seamline, stop every host first.`;
    this.incompatible.tell(new SeamlineError('Incompatible', message));
  }
}
