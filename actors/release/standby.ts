import { messageOf, SeamlineError } from '../../runtime/base/error.ts';
import type { Heartbeat, Switch } from '../../runtime/placement/failure-detector.ts';
import { changesBetween } from '../../runtime/placement/release.ts';
import { Fenced } from '../../transport/store/journal.ts';
import type { HostContext } from '../shared/host-context.ts';
import { type Extent, Trial, type TrialContext } from './trial.ts';

type Context = TrialContext & Pick<HostContext, 'id' | 'request' | 'news'>;

export const misfit = (cause: unknown, outcome: string): SeamlineError =>
  new SeamlineError('Incompatible', `This code does not fit the stored world, so ${outcome}. ${messageOf(cause)}`, {
    cause,
  });

/** A host of another release than the mesh's, from when it finds that out until the mesh switches or is gone. */
export class Standby {
  readonly #first: Trial;
  #fits = false;
  #refusal: string | undefined;
  #isFormer = false;
  #changes: string[] | undefined;
  /** While it is the examiner of a switch. */
  #exam: { readonly trial: Trial; round: string; isBusy: boolean } | undefined;

  constructor(
    private readonly context: Context,
    private readonly judged: (refusal?: SeamlineError) => void,
  ) {
    this.#first = new Trial(context);
    this.#examine(this.#first, 'some', () => {
      this.#fits = true;
      judged();
    });
  }

  get news(): NonNullable<Heartbeat['standby']> {
    return { fits: this.#fits, tried: this.#first.tried, changes: this.#changes, refusal: this.#refusal };
  }

  /** The running containers as it has read them for a switch, if it is not still reading. */
  get replays(): Trial['replays'] | undefined {
    return this.#exam?.isBusy === false ? this.#exam.trial.replays : undefined;
  }

  /** Whether it should go on to join, or to take over a world that has no hosts left. */
  get isOver(): boolean {
    const { releases } = this.context;
    // Hosts that crashed are likely to be started again, and their patch should not be undone meanwhile.
    const awaitsLost = this.#isFormer && !releases.isInCharge && releases.others.hasLostHosts;
    return this.#fits && !releases.mustWait && !awaitsLost;
  }

  /** Call it with what each heartbeat of the coordinator says. The offer is repeated, since it may be lost. */
  follow(under: Switch | undefined): void {
    const { id, releases, request } = this.context;
    if (under?.examiner !== id) return this.#endExam();
    const exam = (this.#exam ??= { trial: new Trial(this.context, true), round: '', isBusy: false });
    const offer = (): void => request({ type: 'offer', round: exam.round, release: releases.own });
    if (exam.isBusy) return;
    if (exam.round === under.round) return offer();
    exam.round = under.round;
    exam.isBusy = true;
    this.#examine(exam.trial, under.step === 'reading' && !under.isUrgent ? 'doubted' : 'running', () => {
      exam.isBusy = false;
      offer();
    });
  }

  stop(): void {
    this.#first.close();
    this.#endExam();
  }

  #endExam(): void {
    this.#exam?.trial.close();
    this.#exam = undefined;
  }

  #examine(trial: Trial, extent: Extent, passed: () => void): void {
    const { releases, news } = this.context;
    const conclude = (error?: unknown): void => {
      if (error instanceof Fenced) return;
      this.#changes = trial.row && changesBetween(trial.row.release, releases.own);
      this.#isFormer = trial.row?.former.includes(releases.own.id) === true;
      news.tell();
      if (error === undefined) return passed();
      this.#fits = false;
      this.#refusal = messageOf(error);
      this.judged(misfit(error, 'the running release plays on'));
    };
    trial.examine(extent).then(() => conclude(), conclude);
  }
}
