import type { MeshStatus } from '../../api/index.ts';
import { byId, dim, element, show, stateLabel } from './dom.ts';
import type { Model } from './model.ts';

const steps = ['Trying', 'Waiting', 'Switching'];
const maxChanges = 8;

function patchCard({ release, changes, state, detail }: NonNullable<MeshStatus['patch']>): HTMLElement {
  const more = changes.length > maxChanges ? ` and ${changes.length - maxChanges} more` : '';
  const reached = steps.indexOf(state);
  const bars = steps.map((step, index) => element('li', { className: index <= reached ? 'reached' : '' }, step));
  return element(
    'div',
    { className: `problem ${state === 'Refused' ? 'error' : 'warn'}` },
    element('p', {}, 'Patch to ', element('code', {}, release), ' ', reached < 0 && stateLabel(state)),
    reached >= 0 && element('ol', { className: 'steps' }, ...bars),
    element('p', {}, detail),
    changes.length > 0 && dim(`It changes ${changes.slice(0, maxChanges).join(', ')}${more}.`),
  );
}

/** The release in charge, and how a patch is getting on. */
export function renderRelease({ status: { release, patch } }: Model): void {
  show(byId('release'), [release, patch], () => [
    release !== '' && element('p', {}, dim('Release '), element('code', {}, release)),
    patch && patchCard(patch),
  ]);
}
