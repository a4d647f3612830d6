// What a game gives the simulator. The run brings the hosts, the faults and the wait for the world to settle.

import type { VirtualMesh, VirtualMeshOptions } from '../../api/testing/virtual-mesh.ts';
import type { storedWorld } from './census.ts';
import type { LastingFault } from './lasting.ts';
import type { Player } from './player.ts';
import type { Run } from './run.ts';

/** What checkers look at, once the faults have ended. */
export interface Findings {
  readonly stored: Awaited<ReturnType<typeof storedWorld>>;
  /** The entities of the containers that are running, as `sys.entities` gives them. */
  readonly live: any[];
  readonly players: any[];
  readonly quarantined: string[];
  readonly hosts: VirtualMesh['serving'];
}

export interface Scenario {
  /** The game, as the host of that name runs it. */
  game(host: string): { '~model': any };
  /** A host's way to the search tables, if the game has any. */
  readonly sink?: VirtualMeshOptions['sink'];
  readonly maxClients?: number;
  /** Goes between each host and the weather. */
  readonly wrap?: VirtualMeshOptions['wrap'];
  /** Puts something in the store before the first host starts. */
  prepare?(): Promise<unknown>;
  /** Each of them plays until the run halts. */
  players(): Player[];
  /** Anything else that goes on until the run halts. */
  script?(): Promise<unknown>;
  /** The ids of the containers that an operator may move. */
  movable(): string[];
  /** Each gives what is wrong. They are asked again and again until none finds anything, or the time is up. */
  readonly checkers: Record<string, (findings: any) => string[]>;
  /** More findings for the checkers. */
  findings?(): object | Promise<object>;
  /** What must hold in the store at every moment, even in the middle of a fault. */
  readonly invariants?: Record<string, (findings: Pick<Findings, 'stored'>) => string[]>;
  /** Asked once, at the very end. */
  readonly verdicts?: Record<string, () => string[] | Promise<string[]>>;
  /** Plays on from the run's export, on a clock of its own, and gives what is wrong there. */
  checkExport?(): Promise<string[]>;
  /** Under a lasting fault, each of these must resolve in time, besides a command from every player. */
  probes?(): Record<string, Promise<unknown>>;
  /** Its own faults, which are drawn with the common ones. */
  readonly faults?: Record<string, (run: Run) => unknown>;
  /** Which of its own faults leave no gap in any stream. */
  readonly gentleFaults?: string[];
  /** The errors that its game causes on purpose. */
  readonly reports?: RegExp;
}

export interface ScenarioKind {
  /** `run.mesh` does not exist yet. */
  create(run: Run): Scenario;
  readonly lastingFaults?: Record<string, LastingFault>;
}
