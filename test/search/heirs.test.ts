import { expect, test } from 'vitest';
import { Copier } from '../../actors/search/copier.ts';
import { containerKey } from '../../runtime/base/actor-key.ts';
import { tablesOf } from '../../transport/sql/tables.ts';
import { meshOf } from '../support/mesh.ts';
import { bazaar } from './bazaar.ts';

test('a row outlasts a move of an entity that was born in a discarded instance', async () => {
  const mesh = await meshOf(bazaar(), { hosts: 1, sink: () => ({ claim: () => new Promise(() => {}) }) });
  const { containers } = await mesh.ask('scope/cave%2Fa', 'sys.activate');
  const id = await mesh.spawn(`container/${containers[0].id}`, 'crate');
  const go = (container: string) => mesh.ask(`entity/${id}`, 'go', container).then(() => mesh.run(4));
  await go('c-0-0');
  await mesh.ask('scope/cave%2Fa', 'sys.discard');
  await mesh.run(8);

  const batches: any[] = [];
  const writer: any = { rowsOf: async () => [], write: async (batch) => void batches.push(batch) };
  const game = bazaar({ crates: true })['~model'];
  const copier = new Copier({ ...mesh.virtual.serving[0].node.context, game }, tablesOf(game.world), writer, () => {});
  const copy = () => mesh.settle(copier.copy([containerKey('c-0-0')], 'check'));
  await copy();
  await go('c-1-0');
  await copy();
  expect(batches.map(({ rows, deleted }) => [rows.map((row) => row.id), deleted])).toEqual([
    [[id], []],
    [[], []],
  ]);
});
