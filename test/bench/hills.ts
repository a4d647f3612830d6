// A predicted player runs over generated hills on two hosts, at the origin and 5,000 km out, on the virtual clock. It
// then goes back to the tree that it felled and the wall that it built, before and after a restart.

import { parseArgs } from 'node:util';
import { createTestMesh } from 'seamline/testing';
import { loadedGeometryBytes } from '../../dist/runtime/systems/physics/chunk-colliders.js';
import { hills, outAndBack } from '../physics/hills.ts';
import { report, round } from './report.ts';

const metres = Number(parseArgs({ options: { metres: { type: 'string', default: '10000' } } }).values.metres);

async function run(column: number) {
  const started = process.cpuUsage();
  const mesh = await createTestMesh(hills({ column }), { hosts: 2 });
  const { containers, worstCorrection, lowest, ...seen } = await outAndBack(mesh, metres, 64);
  const { user, system } = process.cpuUsage(started);
  const result = {
    ...seen,
    worstCorrection: round(worstCorrection),
    lowest: round(lowest),
    cells: containers.size,
    loadedKB: Math.round(loadedGeometryBytes() / 1000),
    problems: mesh.problems.map(({ message }) => message),
    cpuSeconds: round((user + system) / 1e6, 1),
  };
  await mesh.stop();
  return result;
}

const runs = { origin: await run(0), farOut: await run(Math.ceil(5e6 / 128)) };
report(
  { metres, ...runs },
  Object.values(runs).every(
    ({ worstCorrection, lowest, hostChanges, isAsLeft, problems }) =>
      worstCorrection < 0.1 &&
      lowest > 0.7 &&
      hostChanges >= metres / 256 &&
      isAsLeft.every(Boolean) &&
      problems.length === 0,
  ),
);
