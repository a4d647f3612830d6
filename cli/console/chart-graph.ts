type Transition = string | { readonly target?: string | readonly string[]; readonly guard?: unknown };
type Transitions = Transition | readonly Transition[] | undefined;

interface Invocation {
  readonly onDone?: Transitions;
  readonly onError?: Transitions;
}

/** The parts of a machine's configuration that its chart shows. */
export interface StateConfig {
  readonly id?: string;
  readonly type?: string;
  readonly initial?: string;
  readonly states?: Readonly<Record<string, StateConfig>>;
  readonly on?: Readonly<Record<string, Transitions>>;
  readonly after?: Readonly<Record<string, Transitions>>;
  readonly always?: Transitions;
  readonly invoke?: Invocation | readonly Invocation[];
}

/** An arrow between two children of one state. */
export interface Arrow {
  /** The path of the state that it is drawn in, with dots between. */
  readonly within: string;
  readonly from: string;
  readonly to: string;
  readonly labels: Set<string>;
  /** Every transition that it stands for, in full. */
  readonly details: string[];
}

/** Where an arrow starts that a parent's own transition draws to one of its children. */
export const anyChild = '*';

const listOf = <T>(given: T | readonly T[] | undefined): T[] => (given === undefined ? [] : ([given].flat() as T[]));

function triggersOf({ on = {}, after = {}, always, invoke }: StateConfig): [string, Transitions][] {
  const delay = (key: string): string => (Number.isNaN(Number(key)) ? key : `${Number(key) / 1000} s`);
  return [
    ...Object.entries(on),
    ...Object.entries(after).map(([key, transitions]): [string, Transitions] => [`after ${delay(key)}`, transitions]),
    ['', always],
    ...listOf<Invocation>(invoke).flatMap(({ onDone, onError }): [string, Transitions][] => [
      ['done', onDone],
      ['error', onError],
    ]),
  ];
}

/** Our machines give an id to their roots only. */
function resolve(source: readonly string[], target: string): string[] {
  const [first, ...rest] = target.split('.');
  if (first.startsWith('#')) return rest;
  return first === '' ? [...source, ...rest] : [...source.slice(0, -1), first, ...rest];
}

/** A transition between levels is drawn between the two siblings that hold its ends. */
export function arrowsOf(machine: StateConfig): Arrow[] {
  const arrows = new Map<string, Arrow>();
  const add = (source: string[], target: string[], label: string): void => {
    const depth = target.findIndex((name, level) => name !== source[level]);
    if (depth < 0) return;
    const ends = { within: target.slice(0, depth).join('.'), from: source[depth] ?? anyChild, to: target[depth] };
    const key = JSON.stringify(ends);
    const arrow = arrows.get(key) ?? { ...ends, labels: new Set(), details: [] };
    arrows.set(key, arrow);
    if (label) arrow.labels.add(label);
    arrow.details.push(`${source.join('.') || 'Any state'} → ${target.join('.')}: ${label || 'always'}`);
  };
  const visit = (state: StateConfig, path: string[]): void => {
    for (const [trigger, transitions] of triggersOf(state)) {
      for (const transition of listOf<Transition>(transitions)) {
        const { target, guard } =
          typeof transition === 'string' ? { target: transition, guard: undefined } : transition;
        const label = trigger || (typeof guard === 'string' ? `[${guard}]` : '');
        for (const one of listOf<string>(target)) add(path, resolve(path, one), label);
      }
    }
    for (const [name, child] of Object.entries(state.states ?? {})) visit(child, [...path, name]);
  };
  visit(machine, []);
  return [...arrows.values()];
}
