import type { HandlerCost } from '../../api/host.ts';
import { ask } from './admin.ts';
import { byId, type Child, dim, element, keyed, show } from './dom.ts';

const seconds = 2;
const headings = ['Kind', 'Handler', 'Calls a second', 'µs a call', 'ms a second', 'Share of handlers’ time'];

let costs: readonly HandlerCost[] | undefined;

const figure = (value: number): string =>
  value.toLocaleString('en', value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

/** Hosts time their handlers only while this keeps asking, so it asks only while its panel is open. */
export async function pollCosts(): Promise<void> {
  costs = byId('costs').hidden ? undefined : await ask<HandlerCost[]>('mesh', 'sys.profile', { seconds }, 2 * seconds);
}

function tableOf(rows: readonly HandlerCost[]): Child[] {
  const total = rows.reduce((sum, { msPerSecond }) => sum + msPerSecond, 0);
  const body = rows.map(({ kind, handler, callsPerSecond, msPerSecond }) => {
    const figures = [callsPerSecond, (1000 * msPerSecond) / callsPerSecond, msPerSecond].map(figure);
    const share = element('meter', { value: total && msPerSecond / total });
    const cells = [kind, handler, ...figures, share].map((cell) => element('td', {}, cell));
    return keyed(`${kind} ${handler}`, element('tr', {}, ...cells));
  });
  return [
    element(
      'p',
      {},
      dim(`Handlers took ${figure(total)} ms a second, on all hosts together, over the last ${seconds} s.`),
    ),
    element('table', {}, element('tr', {}, ...headings.map((heading) => element('th', {}, heading))), ...body),
  ];
}

export function renderCosts(): void {
  show(byId('costs'), costs ?? null, () =>
    costs?.length ? tableOf(costs) : [dim(costs ? `No handler ran in the last ${seconds} s.` : 'Measuring…')],
  );
}
