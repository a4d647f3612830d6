import { address } from '../../api/index.ts';
import { button, byId, count, dim, element, show, stateLabel } from './dom.ts';
import type { Model } from './model.ts';
import type { SendForm } from './send-form.ts';

export function renderProblems(model: Model, sendForm: SendForm): void {
  const quarantined = model.workloads.filter(({ state }) => state === 'Quarantined');
  const littered = model.map.containers
    .filter(({ deadLetters }) => deadLetters > 0)
    .map(({ id, deadLetters }) => ({ id, deadLetters }));
  const name = (id: string): HTMLElement =>
    button(id || '(outside)', () => model.select(address('container', id)), 'link');
  show(byId('problems'), [quarantined, littered], () => [
    ...quarantined.map(({ id, problem }) => {
      const release = button('Release', () => model.order('mesh', 'sys.release', { container: id }), 'link');
      return element('p', {}, name(id), ' ', stateLabel('Quarantined'), ' ', release, element('br'), problem);
    }),
    ...littered.map(({ id, deadLetters }) => {
      const list = (): void => sendForm.send(address('container', id), 'sys.deadLetters');
      return element('p', {}, name(id), ' has ', button(count(deadLetters, 'dead letter'), list, 'link'));
    }),
    quarantined.length + littered.length === 0 && dim('No quarantines or dead letters.'),
  ]);
}
