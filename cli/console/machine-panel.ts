import { statePath } from './actor-registry.ts';
import { readable } from './addresses.ts';
import { drawChart } from './chart-drawing.ts';
import { byId, dim, logLine, rebuild, show } from './dom.ts';
import type { Model } from './model.ts';

/** The selected actor's chart, with its state lit, and its recent events. */
export function renderMachine({ actor }: Model): void {
  const chart = byId('chart');
  const path = statePath(actor?.snapshot.value).join('.');
  const room = { width: chart.offsetWidth, height: chart.offsetHeight };
  show(byId('chart-title'), [actor?.first.sessionId, path, actor?.endedAt], () =>
    actor
      ? [readable(actor.first.address), dim(`  on ${actor.first.host} · ${path}${actor.endedAt ? ' · ended' : ''}`)]
      : [],
  );
  rebuild(chart, [actor?.first.definition, room], () => [
    actor ? drawChart(actor.first.definition, room) : dim('Choose a live actor to see its state chart.'),
  ]);
  for (const state of chart.querySelectorAll<SVGElement>('[data-state]')) {
    const isNew = !state.classList.contains('active');
    const isActive = state.classList.toggle('active', `${path}.`.startsWith(`${state.dataset.state}.`));
    if (isNew && isActive) state.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  }
  const recent = actor?.recent;
  show(byId('recent'), recent ?? null, () => [
    recent?.length === 0 && dim('It has had no events since this page began to watch.'),
    ...(recent ?? []).map(({ time, text, repeats }) => logLine(time, repeats > 1 ? `${text} ×${repeats}` : text)),
  ]);
}
