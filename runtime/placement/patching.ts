import type { Table } from '../durable/ledger.ts';
import type { PatchStatus, Role } from '../schema/status.ts';
import type { FailureDetector, Heartbeat, Switch } from './failure-detector.ts';
import type { PlacementTable } from './placement-table.ts';
import type { Planner } from './planner.ts';
import { type Release, type ReleaseRow, succeed } from './release.ts';
import type { Releases } from './releases.ts';

export interface PatchingPorts {
  readonly generation: number;
  readonly tables: PlacementTable;
  readonly planner: Planner;
  readonly detector: FailureDetector;
  readonly releases: Releases;
  readonly rows: Table<'current', ReleaseRow>;
  now(): number;
  afterCommit(output: () => void): void;
  /** `switch` has changed, or the mesh has switched. */
  changed(): void;
  report(level: 'warn' | 'error', message: string): void;
}

/** A pause that lasts longer is given up, and the old workers, if any, play on for `retryMs`. It outlasts a host's death. */
const maxPauseMs = 5000;
const retryMs = 10_000;
const refusalShownMs = 600_000;
const refusalsRemembered = 256;

const count = (hosts: readonly Heartbeat[], role: Role): number =>
  hosts.filter(({ roles }) => roles.includes(role)).length;

/**
 * The coordinator's part in a patch. Once enough standbys have passed their trials, one of them reads the running
 * containers. Then those are committed and stopped, it checks what they last wrote, and one commit puts its release in charge.
 */
export class Patching {
  /** The switch that is under way, for the coordinator's heartbeat. */
  switch: Switch | undefined;
  /** Ends the step that `switch` is in. */
  #deadline = Infinity;
  #retryAt = 0;
  #rounds = 0;
  /** A commit must land before the next step. */
  #isCommitting = false;
  #offer: { readonly round: string; readonly release: Release } | undefined;
  #refused: { readonly status: PatchStatus; readonly until: number } | undefined;
  /** The hosts whose refusals have been reported. Each repeats its own in every heartbeat. */
  #lastRefused: readonly string[] = [];

  constructor(private readonly ports: PatchingPorts) {}

  get status(): PatchStatus | null {
    const release = this.switch?.release ?? this.#candidates[0];
    const hosts = this.ports.releases.standbys.filter((beat) => beat.release === release);
    if (hosts.length === 0)
      return this.#refused && this.#refused.until > this.ports.now() ? this.#refused.status : null;
    const about = { release, changes: hosts.find(({ standby }) => standby!.changes)?.standby!.changes ?? [] };
    if (this.switch) return { ...about, state: 'Switching', detail: 'The mesh is switching to it.' };
    if (hosts.some(({ standby }) => standby!.fits))
      return { ...about, state: 'Waiting', detail: `It fits. ${this.#obstacle(release) ?? 'It switches shortly.'}` };
    const tried = Math.max(...hosts.map(({ standby }) => standby!.tried));
    return { ...about, state: 'Trying', detail: `It is being tried against what is stored: ${tried} journals so far.` };
  }

  /** For a heartbeat of another release. */
  hear({ id, name, release, standby }: Heartbeat): void {
    if (!standby?.refusal || this.#lastRefused.includes(id)) return;
    this.#lastRefused = [id, ...this.#lastRefused].slice(0, refusalsRemembered);
    const status = { release, changes: standby.changes ?? [], state: 'Refused', detail: standby.refusal } as const;
    this.#refused = { status, until: this.ports.now() + refusalShownMs };
    this.ports.report(
      'error',
      `The release ${release} of ${name} is refused, and this one plays on. ${standby.refusal}`,
    );
  }

  /** The examiner has found nothing wrong in this round. */
  offer(round: string, release: Release): void {
    this.#offer = { round, release };
  }

  review(): void {
    const { ports, switch: under } = this;
    if (this.#isCommitting || ports.releases.isSuperseded) return;
    if (!under) return this.#begin();
    const isPassed = this.#offer?.round === under.round;
    if (!this.#fit(under.release).some(({ id }) => id === under.examiner)) return this.#go(undefined);
    if (ports.now() > this.#deadline) {
      this.#retryAt = ports.now() + retryMs;
      const cause = under.step === 'checking' ? 'its last check' : 'stopping the containers';
      ports.report(
        'warn',
        `The switch to ${under.release} is put off, since ${cause} took over ${maxPauseMs / 1000} s.`,
      );
      return this.#go(undefined);
    }
    if (under.step === 'reading') {
      if (isPassed) this.#go({ ...under, step: 'settling' });
    } else if (under.step === 'settling') {
      // The old owner in a move would take the end of the lease for a fence, and not commit.
      if ([...ports.tables.unsettled.values()].every(({ state }) => state !== 'Moving'))
        this.#go({ ...under, step: 'stopping' });
    } else if (ports.tables.owned.size > 0) {
      if (under.step === 'checking') this.#go({ ...under, step: 'stopping' });
    } else if (under.step === 'stopping') {
      this.#afterCommit(() => this.#go({ ...under, step: 'checking', round: this.#nextRound() }));
    } else if (isPassed) {
      const row = succeed(ports.rows.get('current'), this.#offer!.release, ports.releases.newest!.era);
      ports.rows.set('current', row);
      this.#afterCommit(() => {
        ports.releases.note(row.reign);
        ports.changed();
      });
    }
  }

  /** The releases that wait, with those that have never run first. */
  get #candidates(): string[] {
    const releases = new Set(this.ports.releases.standbys.map(({ release }) => release));
    return [...releases].sort((a, b) => Number(this.#isFormer(a)) - Number(this.#isFormer(b)));
  }

  get #serving(): Heartbeat[] {
    return this.ports.detector.alive.filter(({ state }) => state === 'Serving' || state === 'Joining');
  }

  #isFormer(release: string): boolean {
    return this.ports.rows.get('current')!.former.includes(release);
  }

  #fit(release: string): Heartbeat[] {
    const { standbys, others } = this.ports.releases;
    return standbys.filter((beat) => beat.release === release && beat.standby!.fits && others.isLively(beat.id));
  }

  /** What the release waits for, if anything. */
  #obstacle(release: string): string | undefined {
    const [fresh, old] = [this.#fit(release), this.#serving];
    const [workers, oldWorkers] = [count(fresh, 'worker'), count(old, 'worker')];
    if (workers > 0 && oldWorkers === 0) return undefined;
    if (workers === 0) return 'It waits for a worker.';
    // A host that a patch has drained may well be started again by a service manager.
    if (this.#isFormer(release)) return 'It has run before, so it takes over only when the running workers drain.';
    if (workers < oldWorkers) return `It has ${workers} of ${workers + oldWorkers} workers, and switches at half.`;
    return count(fresh, 'gateway') === 0 && count(old, 'gateway') > 0 ? 'It waits for a gateway.' : undefined;
  }

  #begin(): void {
    const isUrgent = count(this.#serving, 'worker') === 0;
    if (this.ports.now() < this.#retryAt && !isUrgent) return;
    const release = this.#candidates.find((one) => this.#obstacle(one) === undefined);
    if (release === undefined) return;
    const [{ id: examiner }] = this.#fit(release);
    this.#go({ release, examiner, step: 'reading', round: this.#nextRound(), isUrgent });
  }

  #go(next: Switch | undefined): void {
    const isPaused = next !== undefined && next.step !== 'reading';
    this.#deadline = isPaused ? Math.min(this.#deadline, this.ports.now() + maxPauseMs) : Infinity;
    this.ports.planner.isPaused = isPaused;
    this.switch = next;
    this.ports.changed();
  }

  #afterCommit(then: () => void): void {
    this.#isCommitting = true;
    this.ports.afterCommit(() => {
      this.#isCommitting = false;
      then();
    });
  }

  #nextRound(): string {
    return `${this.ports.generation}.${++this.#rounds}`;
  }
}
