import { address } from '../../api/index.ts';
import { nameOf, readable, shortId } from './addresses.ts';
import { button, type Child } from './dom.ts';
import type { Model } from './model.ts';

export const linkTo = (model: Model, to: string, label = nameOf(to)): HTMLElement =>
  Object.assign(
    button(label, () => model.select(to), 'link'),
    { title: readable(to) },
  );

export const entityLink = (model: Model, id: string): HTMLElement => linkTo(model, address('entity', id), shortId(id));

export const hostLink = (model: Model, name: string | null | undefined): Child =>
  name && linkTo(model, address('host', name));

export const scopeLink = (model: Model, key: string): HTMLElement =>
  button(key || 'Public world', () => model.lookAt(key), 'link');
