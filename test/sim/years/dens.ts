// Instances that players enter, and that retire or are discarded. Each bears a pet, which leaves and outlives it.

import { z } from 'zod';
import { defineEntity, grid } from '../../../api/index.ts';
import { containerKey } from '../../../runtime/base/actor-key.ts';
import { instanceContainerId } from '../../../runtime/base/ids.ts';
import { sleep } from '../../../transport/clock/clock.ts';
import type { Run } from '../run.ts';
import type { Findings } from '../scenario.ts';

export const dens = ['den/a', 'den/b', 'den/c'];
const parts = ['d-0-0', 'd-1-0'];
export const denContainers = dens.flatMap((den) => parts.map((part) => instanceContainerId(den, part)));
const calls = 16;

export const denTemplates = { den: { containers: grid({ id: 'd', cells: [2, 1], size: [10, 10, 10] }) } };

export const denKinds = {
  pet: defineEntity({
    state: z.object({ called: z.int().default(0), answered: z.int().default(0) }),
    messages: { turn: z.null(), answer: z.null() },
  }),
  keeper: defineEntity({ keyed: true, messages: { call: z.string() } }),
};

export const denRules = {
  pet: {
    spawned: (self) => self.after(0.3, 'turn', null),
    messages: {
      turn(self) {
        if (self.location.scopeKey === '') {
          self.send('keeper:town', 'call', self.id);
          self.state.called++;
        }
        self.teleport(`f-${self.state.called % 2}-0`, [0, 0, 0]);
        if (self.state.called < calls) self.after(0.6, 'turn', null);
      },
      answer(self) {
        self.state.answered++;
      },
    },
  },
  keeper: { messages: { call: (self, pet) => self.send(pet, 'answer', null) } },
};

export function populateDen(box) {
  if (box.part === parts[0]) box.spawn('pet');
}

export const visit = (self, scopeKey) => self.teleport({ scopeKey, part: parts[1], afresh: true }, [0, 0, 0]);

export async function discardDens(run: Run) {
  while (!run.isHalted) {
    await sleep(run.mesh.clock, 100 * Math.ceil(run.random() * 20));
    const scope = `scope/${encodeURIComponent(run.pick(dens))}`;
    const status = (await run.ask(scope, 'sys.describe'))?.value;
    const exists = status?.containers.length > 0 && !status.discarded;
    if (await run.ask(scope, exists ? 'sys.discard' : 'sys.activate')) run.count(exists ? 'discards' : 'activations');
  }
}

/** Every call of a pet is answered once, whatever has become of its home. */
export const petMail = ({ stored }: Findings) =>
  stored
    .ofKind('pet')
    .filter(({ state }) => state.called !== state.answered)
    .map(({ id, state }) => `${id} called ${state.called} times, and was answered ${state.answered} times`);

/** A den that is not in use has no row anywhere, and one that was discarded no journal either. */
export function forgotten({ stored, hosts }: Findings) {
  const names = new Set(stored.journals.map(({ name }) => name));
  const image = stored.imageOf('mesh');
  return dens.flatMap((den) => {
    const keys = parts.map((part) => containerKey(instanceContainerId(den, part)));
    if (keys.some((key) => image.get('leases')?.get(key)?.host) && !image.get('scopes').get(den).discarded) return [];
    const hasAny = (rows) => [den, ...keys].some((key) => rows?.has(key));
    const record = stored.imageOf(`i${containerKey(den).slice(1)}`);
    const journals = record ? [] : keys.flatMap((key) => [key, `p${key.slice(1)}`]).filter((name) => names.has(name));
    return [
      ...[...image].filter(([, rows]) => hasAny(rows)).map(([table]) => `rows in the coordinator's ${table}`),
      ...hosts.filter(({ node }) => hasAny(node.context.placement.instances)).map(({ node }) => `rows on ${node.name}`),
      ...journals.map((name) => `the journal ${name}`),
      ...stored.journals
        .filter((journal) => !keys.includes(journal.name) && hasAny(journal.image.get('peers')))
        .map(({ name }) => `counters in ${name}`),
    ].map((what) => `${den} still has ${what}`);
  });
}
