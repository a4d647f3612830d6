// The command line.

import { parseArgs } from 'node:util';
import { WORKLOADS } from './workload.mjs';

export const USAGE =
  `usage: npm run bench -- seamline|colyseus|floor [--workload ${Object.keys(WORKLOADS).join('|')}]\n` +
  '  [--npcs N] [--clients N] [--seconds 10] [--warmup 5] [--seed 1], and for seamline [--tiers] [--sleepers] [--cluster]';

const VARIANTS = ['tiers', 'sleepers', 'cluster'];

const MAX_ENTITIES = 2 ** 16; // the floor sends 16-bit ids

export function parseOptions() {
  const number = (fallback) => ({ type: 'string', default: String(fallback) });
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      workload: { type: 'string', default: 'walk' }, npcs: { type: 'string' }, clients: { type: 'string' },
      seconds: number(10), warmup: number(5), seed: number(1),
      ...Object.fromEntries(VARIANTS.map((name) => [name, { type: 'boolean' }])),
    },
  });
  const { workload } = values;
  if (!Object.hasOwn(WORKLOADS, workload)) throw new Error(`there is no workload ${JSON.stringify(workload)}`);
  const integer = (name, min, max) => {
    const value = Number(values[name] ?? WORKLOADS[workload][name]);
    if (Number.isInteger(value) && value >= min && value <= max) return value;
    throw new Error(`--${name} must be an integer from ${min} to ${max}`);
  };
  const [target] = positionals;
  if (positionals.length !== 1 || !['seamline', 'colyseus', 'floor'].includes(target)) throw new Error('name one target');
  const variants = VARIANTS.filter((name) => values[name]);
  if (target !== 'seamline' && variants.length > 0) throw new Error(`--${variants[0]} is only for seamline`);
  const clients = integer('clients', 1, 10_000);
  return {
    target,
    workload,
    npcs: integer('npcs', 0, MAX_ENTITIES - clients),
    clients,
    seconds: integer('seconds', 1, 600),
    warmup: integer('warmup', 1, 600),
    seed: integer('seed', 0, 2 ** 30),
    ...Object.fromEntries(variants.map((name) => [name, true])),
  };
}
