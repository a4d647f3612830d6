import { ago, byId, clockTime, count, setText } from './dom.ts';
import type { Model } from './model.ts';

function summaryOf({ status: { hosts, containers, instances }, map }: Model): string {
  const loaded = containers.filter(({ host }) => host !== null).length;
  const frozen = map.containers.filter((container) => container.frozen).length;
  const entities = map.containers.reduce((sum, container) => sum + container.entities, 0);
  const players = hosts.reduce((sum, { clients }) => sum + clients, 0);
  return [
    count(hosts.length, 'host'),
    `${loaded} of ${count(containers.length, 'container')} loaded${frozen > 0 ? `, ${frozen} frozen` : ''}`,
    count(instances.length, 'instance'),
    count(entities, 'entity', 'entities'),
    count(players, 'player'),
  ].join(' · ');
}

function stalenessOf({ heardAt, trouble }: Model): string {
  const reason = trouble || 'The mesh does not answer.';
  return heardAt === undefined
    ? reason
    : `${reason} This is how things stood at ${clockTime(heardAt)}, ${ago(heardAt)}.`;
}

export function renderHeader(model: Model): void {
  const { isStale, notice, heardAt } = model;
  document.body.classList.toggle('stale', isStale);
  setText(byId('stale'), isStale ? stalenessOf(model) : '');
  setText(byId('summary'), heardAt === undefined ? '' : summaryOf(model));
  setText(byId('notice'), notice?.text ?? '');
  byId('notice').classList.toggle('bad', notice?.isBad === true);
}
