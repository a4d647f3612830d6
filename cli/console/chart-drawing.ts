import { Graph, layout } from '@dagrejs/dagre';
import { type Arrow, anyChild, arrowsOf, type StateConfig } from './chart-graph.ts';

interface Point {
  readonly x: number;
  readonly y: number;
}

interface Drawn {
  readonly group: SVGElement;
  readonly width: number;
  readonly height: number;
}

const titleHeight = 24;
const lineHeight = 12;
/** Below this the labels cannot be read, and the chart scrolls instead. */
const minScale = 0.62;

function svg(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]): SVGElement {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** Rounds each corner of a line. */
function curveThrough([first, ...rest]: readonly Point[]): string {
  const bends = rest.slice(0, -1).map(({ x, y }, index) => {
    const next = rest[index + 1];
    return index === rest.length - 2
      ? `Q${x} ${y} ${next.x} ${next.y}`
      : `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}`;
  });
  return `M${first.x} ${first.y}${bends.join('') || `L${rest[0].x} ${rest[0].y}`}`;
}

/** Levels run across and down by turns, which keeps a deep chart compact. */
function drawChildren(state: StateConfig, path: readonly string[], all: readonly Arrow[]): Drawn {
  const arrows = all.filter(({ within }) => within === path.join('.'));
  const children = Object.entries(state.states ?? {});
  if (arrows.some(({ from }) => from === anyChild)) children.push([anyChild, { type: 'any' }]);
  const drawn = children.map(([name, child]) => ({
    name,
    ...drawState(child, [...path, name], name === state.initial, all),
  }));

  const isAcross = path.length % 2 === 0;
  const direction = isAcross ? { rankdir: 'LR', ranksep: 26 } : { rankdir: 'TB', ranksep: 16 };
  const graph = new Graph();
  graph.setGraph({ ...direction, nodesep: 14, edgesep: 8, marginx: 9, marginy: 7 });
  for (const { name, width, height } of drawn) graph.setNode(name, { width, height });
  // States are written in the order of a life, so the arrow from each to the next is laid first, and straightest.
  const place = (name: string): number => children.findIndex(([other]) => other === name);
  for (const { from, to, labels } of arrows.toSorted((a, b) => place(a.to) - place(b.to))) {
    const weight = place(to) === place(from) + 1 ? 10 : 1;
    const width = 5.8 * Math.max(0, ...[...labels].map(({ length }) => length));
    graph.setEdge(from, to, { weight, width, height: lineHeight * labels.size, labelpos: 'r', labeloffset: 3 });
  }
  layout(graph);

  const group = svg('g', {});
  for (const { from, to, labels, details } of arrows) {
    const { points, x, y } = graph.edge(from, to) as Point & { points: Point[] };
    const lines = [...labels].map((label, line) =>
      svg('text', { x, y: y + (line - (labels.size - 1) / 2) * lineHeight }, label),
    );
    const curve = svg('path', { d: curveThrough(points) });
    group.append(svg('g', { class: 'edge' }, svg('title', {}, details.join('\n')), curve, ...lines));
  }
  for (const { name, width, height, group: child } of drawn) {
    const { x, y } = graph.node(name) as Point;
    child.setAttribute('transform', `translate(${x - width / 2} ${y - height / 2})`);
    group.append(child);
  }
  const { width, height } = graph.graph() as { width: number; height: number };
  return { group, width, height };
}

function drawState(state: StateConfig, path: readonly string[], isInitial: boolean, arrows: readonly Arrow[]): Drawn {
  const name = state.type === 'any' ? 'any state' : `${isInitial ? '▸ ' : ''}${path.at(-1)}`;
  const inner = state.states && drawChildren(state, path, arrows);
  const width = Math.max(name.length * 7.2 + 16, inner?.width ?? 0);
  const height = titleHeight + (inner?.height ?? 0);
  const group = svg(
    'g',
    { class: inner ? 'compound' : (state.type ?? 'atomic'), 'data-state': path.join('.') },
    svg('rect', { width, height, rx: 6 }),
    svg('text', { x: width / 2, y: titleHeight / 2 + (inner ? 2 : 0) }, name),
  );
  inner?.group.setAttribute('transform', `translate(${(width - inner.width) / 2} ${titleHeight})`);
  if (inner) group.append(inner.group);
  return { group, width, height };
}

/** Draws a machine from its definition. Each state's group has its path in `data-state`. */
export function drawChart(definition: string, room: { width: number; height: number }): SVGElement {
  const machine = JSON.parse(definition) as StateConfig;
  const { group, width, height } = drawChildren(machine, [], arrowsOf(machine));
  const scale = Math.max(minScale, Math.min(1.1, room.width / width, room.height / height));
  const tip = svg(
    'marker',
    { id: 'arrow', viewBox: '0 0 8 8', refX: 8, refY: 4, markerWidth: 7, markerHeight: 7, orient: 'auto' },
    svg('path', { d: 'M0 0L8 4L0 8z' }),
  );
  const size = { width: Math.floor(width * scale), height: Math.floor(height * scale) };
  return svg('svg', { viewBox: `0 0 ${width} ${height}`, ...size }, tip, group);
}
