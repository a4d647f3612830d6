import { address } from '../../api/index.ts';
import { button, byId, count, dim, element, show, stateLabel } from './dom.ts';
import type { Model } from './model.ts';
import type { SendForm } from './send-form.ts';

export function renderProblems(model: Model, sendForm: SendForm): void {
  const quarantined = model.status.containers.filter(({ state }) => state === 'Quarantined');
  const littered = model.map.containers
    .filter(({ deadLetters }) => deadLetters > 0)
    .map(({ id, deadLetters }) => ({ id, deadLetters }));
  const name = (id: string): HTMLElement =>
    button(id || '(outside)', () => model.select(address('container', id)), 'link');
  show(byId('problems'), [quarantined, littered], () => [
    ...quarantined.map(({ id, problem }) =>
      element(
        'p',
        {},
        name(id),
        ' ',
        stateLabel('Quarantined'),
        ' ',
        button('Release', () => model.order('mesh', 'sys.release', { container: id }), 'link'),
        element('br'),
        problem,
      ),
    ),
    ...littered.map(({ id, deadLetters }) =>
      element(
        'p',
        {},
        name(id),
        ' has ',
        button(
          count(deadLetters, 'dead letter'),
          () => sendForm.send(address('container', id), 'sys.deadLetters'),
          'link',
        ),
      ),
    ),
    quarantined.length + littered.length === 0 && dim('No quarantines or dead letters.'),
  ]);
}
