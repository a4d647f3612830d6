import { type ChildProcess, fork } from 'node:child_process';
import type { Socket } from 'node:net';
import { messageOf } from '../../runtime/base/error.ts';
import type { IpcChannels } from '../../transport/process/ipc-bus.ts';
import { IpcChannel } from '../../transport/process/ipc-channel.ts';
import { pipes, type Pulse, pulseMs } from './protocol.ts';

export interface Launch {
  /** A program that calls `runSupervised`, and its arguments. */
  readonly command: readonly [module: string, ...args: string[]];
  /** Given to it over a pipe, since other users of the machine can read arguments. */
  readonly settings: unknown;
  /** A host that is silent for this long is killed. */
  readonly freezeSeconds: number;
}

/** From its start or its last progress, since the trial of a large stored world may take any time. */
const startSeconds = 60;
/** A drain takes at most 25 s, and service managers allow 30. */
const drainSeconds = 28;
/** One that had not joined has nothing to hand over, and may be stuck in the game's top level. */
const abandonSeconds = 3;
const lateAfterPulses = 4;
/** Node gives up, without telling, on a socket that a process has no descriptor left for. */
const takeMs = 30_000;

/** One host process, as its supervisor sees it. */
export class Child {
  readonly channels: IpcChannels;
  /** Rejects with the reason if it ends before it has joined. */
  readonly joined: Promise<void>;
  /** Gives what ended it, or nothing if it drained. */
  readonly ended: Promise<string | undefined>;
  joinedAt: number | undefined;
  readonly #process: ChildProcess;
  #pulse: Pulse = { state: 'Joining', unreadiness: 'Joining' };
  /** In pulses of the supervisor's own timer, so that a pause of the supervisor does not count against the host. */
  #age = 0;
  #progressedAt = 0;
  #heardAt = 0;
  #heardBytes = 0;
  #stoppedAt: number | undefined;
  #fault: string | undefined;
  #taken: ((isTaken: boolean) => void) | undefined;

  constructor(
    readonly name: string,
    private readonly launch: Launch,
    failed: (cause: unknown) => void,
  ) {
    const [module, ...args] = launch.command;
    const child = (this.#process = fork(module, [...args, name], {
      stdio: ['ignore', 'inherit', 'inherit', 'ipc', 'overlapped', 'overlapped'],
    }));
    child.on('error', (error) => (this.#fault ??= messageOf(error)));
    const [control, bulk] = [pipes.control, pipes.bulk].map((fd) => (child.stdio as unknown[])[fd] as Socket);
    this.channels = { control: new IpcChannel(control, failed), bulk: new IpcChannel(bulk, failed) };
    const timer = setInterval(() => this.#check(control.bytesRead), pulseMs);
    this.ended = new Promise((resolve) =>
      child.once('close', (code, signal) => {
        clearInterval(timer);
        const hasDrained = code === 0 && this.#pulse.state === 'Stopped';
        this.#pulse = { state: 'Stopped', unreadiness: 'Stopped' };
        this.#taken?.(false);
        resolve(hasDrained ? undefined : (this.#fault ?? `Its process ended with ${signal ?? `code ${code}`}.`));
      }),
    );
    this.joined = new Promise((resolve, reject) => {
      this.channels.control.on<Pulse>('pulse', (pulse) => {
        this.#pulse = pulse;
        this.joinedAt ??= performance.now();
        resolve();
      });
      void this.ended.then((fault) => reject(new Error(fault)));
    });
    this.joined.catch(() => {});
    this.channels.control.on('settings', () => launch.settings);
    this.channels.control.on<string>('failed', (why) => (this.#fault ??= why));
    this.channels.control.on('progress', () => (this.#progressedAt = this.#age));
    this.channels.control.on('taken', () => this.#taken?.(true));
  }

  get pulse(): Pulse {
    if (this.#stoppedAt !== undefined) return { state: 'Draining', unreadiness: 'Draining' };
    const isLate = this.joinedAt !== undefined && this.#age - this.#heardAt > lateAfterPulses;
    return isLate ? { ...this.#pulse, unreadiness: 'Not answering' } : this.#pulse;
  }

  /** One at a time. Gives false if the process ended first, and so has read nothing from the socket. */
  hand(socket: Socket): Promise<boolean> {
    return new Promise((resolve) => {
      const timer = setTimeout(() => taken(true), takeMs);
      const taken = (this.#taken = (isTaken: boolean): void => {
        clearTimeout(timer);
        resolve(isTaken);
      });
      this.#process.send('socket', socket, { keepOpen: true }, (error) => error && taken(false));
    });
  }

  stop(): Promise<string | undefined> {
    if (this.#stoppedAt === undefined) this.channels.control.tell('drain');
    this.#stoppedAt ??= this.#age;
    return this.ended;
  }

  /** Any bytes are a sign of life, since a host that is inside a slow handler says so in place of its pulse. */
  #check(heardBytes: number): void {
    this.#age++;
    if (heardBytes > this.#heardBytes) this.#heardAt = this.#age;
    this.#heardBytes = heardBytes;
    const allow = (since: number | undefined, seconds: number, what: string): void => {
      if (since === undefined || (this.#age - since) * pulseMs < 1000 * seconds) return;
      this.#fault ??= `It ${what} ${seconds} s, so it was killed.`;
      this.#process.kill('SIGKILL');
    };
    const hasJoined = this.joinedAt !== undefined;
    allow(this.#stoppedAt, hasJoined ? drainSeconds : abandonSeconds, 'had not stopped after');
    if (hasJoined) allow(this.#heardAt, this.launch.freezeSeconds, 'was frozen for');
    else allow(this.#progressedAt, startSeconds, 'had not joined, and made no progress for');
  }
}
