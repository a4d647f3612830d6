import { digest } from '../base/digest.ts';
import { attempt } from '../base/error.ts';
import { memoise } from '../base/memoise.ts';
import { cellOf } from './land.ts';
import type { WorldModel } from './model.ts';
import { type Outline, outlineOf, refusal, surprise } from './outline.ts';
import type { Schema } from './validate.ts';

/** What a page reads, what it sends, or a setting that it must share with the hosts. */
type Term = { readonly reads?: Outline; readonly sends?: Outline; readonly is?: string };

/** All that a page relies on, by the words that name it. */
export type PageTerms = Readonly<Record<string, Term>>;

export interface PageContract {
  readonly terms: PageTerms;
  readonly digest: string;
}

/** Only a page that predicts a character relies on this. */
const geometry = 'the geometry';

/** A land's `geometry` function has different text in a page's bundle and on a host, so two of its cells stand for it. */
function landsOf({ lands }: WorldModel): unknown {
  return [...lands].map(([scopeKey, land]) => {
    const sample = (column: number, row: number): unknown =>
      attempt(() => land.geometry?.(cellOf(land, column, row))).value;
    return [scopeKey, land.id, land.size, sample(0, 0), sample(3, -2)];
  });
}

function termsOf(world: WorldModel): PageTerms {
  const { tickRate, pawn, physics } = world;
  const terms: Record<string, Term> = { 'the tick rate': { is: `${tickRate}` }, 'the pawn': { is: `${pawn?.name}` } };
  const reads = (name: string, schema: Schema | undefined): void => {
    if (schema) terms[name] = { reads: outlineOf(schema, 'output') };
  };
  for (const { name, state, ownerState, input, commands, events, body, interior } of world.kinds.values()) {
    terms[`the kind ${name}`] = {};
    reads(`${name}.state`, state);
    reads(`${name}.ownerState`, ownerState);
    if (input) terms[`${name}.input`] = { sends: outlineOf(input, 'input') };
    for (const [command, { payload, reply }] of commands) {
      terms[`${name}.commands.${command}`] = {};
      terms[`${name}.commands.${command}.payload`] = { sends: outlineOf(payload, 'input') };
      reads(`${name}.commands.${command}.reply`, reply);
    }
    for (const [event, schema] of events) reads(`${name}.events.${event}`, schema);
    // What only the hosts' physics uses, such as its mass, is left out.
    const figure = body && [body.type, body.solid, body.shape, body.pushable];
    terms[`${name}.body`] = { is: digest([figure, interior]) };
  }
  for (const [event, schema] of world.events) reads(`events.${event}`, schema);
  const scopes = [...(physics?.geometry ?? [])].filter(([, pieces]) => pieces.length > 0);
  const shapes = scopes.map(([key, pieces]) => [key, pieces.map((one) => [one.position, one.rotation, one.form])]);
  terms[geometry] = { is: digest([physics?.gravity, Object.fromEntries(shapes)]) };
  terms['the endless land'] = { is: digest(landsOf(world)) };
  return terms;
}

export const pageContractOf = memoise((world: WorldModel): PageContract => {
  const terms = termsOf(world);
  return { terms, digest: digest(terms) };
});

/** Why a page that was built with the first terms cannot play on hosts that have the second, if it cannot. */
export function pageMisfit(page: PageTerms, hosts: PageTerms, predictsCharacter = true): string | undefined {
  for (const [name, { reads, sends, is }] of Object.entries(page)) {
    const term = hosts[name];
    if (!term) return `${name} is gone`;
    if (is !== term.is && (predictsCharacter || name !== geometry)) return `${name} has changed`;
    const misfit = reads ? surprise(reads, term.reads!, name) : sends && refusal(sends, term.sends!, name);
    if (misfit) return misfit;
  }
  return undefined;
}

export const outOfDate = (misfit: string): string => `This page does not fit the game: ${misfit}. Reload the page.`;
