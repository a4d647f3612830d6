import type { Problem } from '../runtime/base/error.ts';
import { checkFields, checkNumber } from '../runtime/base/value.ts';
import type { Contract } from '../runtime/schema/contract.ts';
import type { Game } from '../runtime/schema/define-world.ts';
import { gameModelOf } from './game-model.ts';
import { startTestMesh, type TestConnectOptions, type TestMesh } from './testing/test-mesh.ts';
import { VirtualMesh } from './testing/virtual-mesh.ts';

export type { Bot } from './loadtest.ts';
export type { Problem, TestConnectOptions, TestMesh };

export interface TestMeshOptions {
  /** They are named host-1, host-2 and so on. 1 if left out. */
  readonly hosts?: number;
  /** The same seed and the same calls give the same run, ids included. */
  readonly seed?: number | string;
  /** Takes errors from handlers, and warnings, which otherwise go to the console. */
  readonly onProblem?: (problem: Problem) => void;
}

const problemsKept = 1000;

/** The real actors, on a virtual clock, bus and store. It resolves once every container is running. */
export async function createTestMesh<W extends Contract>(
  game: Game<W>,
  options: TestMeshOptions = {},
): Promise<TestMesh<W>> {
  checkFields(options, "createTestMesh's options", ['hosts', 'seed', 'onProblem']);
  const problems: Problem[] = [];
  const {
    seed = 1,
    onProblem = ({ address, message, cause }) => console.error(`${address}: ${message}`, cause ?? ''),
  } = options;
  const report = (problem: Problem): void => {
    if (problems.push(problem) > problemsKept) problems.shift();
    onProblem(problem);
  };
  const virtual = new VirtualMesh(gameModelOf(game, "createTestMesh's first argument"), { seed, report });
  return startTestMesh(game, virtual, checkNumber(options.hosts ?? 1, 'hosts', 1, 64, true), problems);
}
