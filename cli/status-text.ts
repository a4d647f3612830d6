import type { MeshStatus } from '../api/index.ts';
import { printable } from './log.ts';

function table(head: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  const lines = [head, ...rows].map((row) => row.map((cell) => printable(String(cell))));
  const widths = head.map((_, column) => lines.reduce((widest, row) => Math.max(widest, row[column].length), 0));
  const padded = lines.map((row) => row.map((cell, column) => cell.padEnd(widths[column])));
  return padded.map((row) => row.join('  ').trimEnd()).join('\n');
}

export function statusText({ hosts, containers, instances }: MeshStatus): string {
  const hostTable = table(
    ['HOST', 'STATE', 'ROLES', 'CONTAINERS', 'PLAYERS'],
    hosts.map((host) => [
      host.name,
      host.leading ? `${host.state}, leading` : host.state,
      host.roles.join(','),
      host.containers,
      host.clients,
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
  return [hostTable, containerTable, ...(instances.length > 0 ? [instanceTable] : [])].join('\n\n');
}
