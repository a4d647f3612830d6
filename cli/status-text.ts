import type { MeshStatus } from '../api/index.ts';
import { printable } from './log.ts';
import { table } from './table.ts';

export function releaseText({ release, patch }: MeshStatus): string {
  const running = `The release ${release} is in charge.`;
  if (!patch) return running;
  const changes = patch.changes.length > 0 ? `, which changes ${patch.changes.join('; ')},` : '';
  return `${running}\n${printable(`The patch ${patch.release}${changes} is ${patch.state}: ${patch.detail}`)}`;
}

export function statusText(status: MeshStatus): string {
  const { hosts, containers, instances, patch } = status;
  const hostTable = table(
    ['HOST', 'STATE', 'ROLES', 'CONTAINERS', 'PLAYERS', 'RELEASE'],
    hosts.map((host) => [
      host.name,
      [host.state, host.leading && 'leading', host.speed < 1 && 'overloaded'].filter(Boolean).join(', '),
      host.roles.join(','),
      host.containers,
      host.queued > 0 ? `${host.clients}, ${host.queued} queued` : host.clients,
      host.release,
    ]),
  );
  const containerTable = table(
    ['CONTAINER', 'SCOPE', 'HOST', 'MS/S', 'STATE'],
    containers
      .flatMap((container) => [container, ...container.pieces])
      .map(({ id, scopeKey, host, cost, state, problem }) => [
        id || '(outside)',
        scopeKey || '-',
        host ?? '-',
        cost,
        problem ? `${state}: ${problem}` : state,
      ]),
  );
  const instanceTable = table(
    ['INSTANCE', 'STATE'],
    instances.map(({ scopeKey, state }) => [scopeKey, state]),
  );
  const parts = [hostTable, patch && releaseText(status), containerTable, instances.length > 0 && instanceTable];
  return parts.filter(Boolean).join('\n\n');
}
