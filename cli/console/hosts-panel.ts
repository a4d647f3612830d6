import { address } from '../../api/index.ts';
import { button, byId, count, dim, element, keyed, show, stateLabel } from './dom.ts';
import type { Model } from './model.ts';

export function renderHosts(model: Model): void {
  const { hosts, release: current } = model.status;
  const containers = model.workloads;
  const isDev = model.about?.dev;
  // With every host killed, there is nobody to say whether this is `seamline dev`.
  byId('add-host').hidden = !(isDev ?? model.trouble.startsWith('No host'));
  const cards = hosts.map((host) => {
    const cost = containers.reduce((sum, container) => sum + (container.host === host.name ? container.cost : 0), 0);
    const { speed, queued, cluster } = host;
    const notes = [speed < 1 && `slowed to ${Math.round(speed * 100)}%`, queued > 0 && `${queued} queued`, cluster];
    return { ...host, load: [`${Math.round(cost / 10)}% load`, ...notes].filter(Boolean).join(' · ') };
  });
  show(byId('hosts'), [cards, current, isDev, model.isStale], () =>
    cards.map(({ name, state, leading, containers: held, clients, load, release }) => {
      const at = address('host', name);
      const drain = (): void => {
        if (isDev || confirm(`Drain ${name}? It hands everything over, and its process ends.`))
          model.order(at, 'sys.drain');
      };
      const title = button(name, () => model.select(at), 'link');
      const kill = isDev && button('Kill', () => model.order(at, 'sys.kill'), 'danger');
      const card = element(
        'div',
        { className: 'host', role: 'group', ariaLabel: name },
        element(
          'span',
          {},
          title,
          stateLabel(model.isStale ? 'Unknown' : leading && state === 'Serving' ? 'Leading' : state),
        ),
        element('span', { className: 'buttons' }, state !== 'Standby' && button('Drain', drain), kill),
        state !== 'Standby' && dim(`${count(held, 'container')} · ${count(clients, 'player')} · ${load}`),
        release !== current && dim(`Release ${release}`),
      );
      card.style.setProperty('--colour', model.colourOf(name));
      return keyed(name, card);
    }),
  );
}
