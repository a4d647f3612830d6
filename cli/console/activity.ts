import type { MeshEvent } from '../../api/index.ts';
import { nameOf, shortId } from './addresses.ts';
import { byId, logLine, show } from './dom.ts';

const maxLines = 100;
/** The latest handovers, crossings, refusals, loans and changes of links. */
const lines: { readonly time: number; readonly text: string }[] = [];

function textOf(event: MeshEvent): string {
  if (event.type === 'link') return `${nameOf(event.portal)} · ${event.link.party}: ${event.link.state}`;
  const who = shortId(event.id);
  if (event.type === 'refused') return `${who} refused at ${nameOf(event.portal)}: ${event.reason}`;
  if (event.type === 'loan') {
    const lenders = event.of.length > 3 ? `${event.of.length} entities` : event.of.map(shortId).join(', ');
    // A long line is cut short, so the outcome comes first.
    return `${event.isUndone ? 'Undone: ' : ''}${who} borrowed ${lenders}`;
  }
  if (event.type === 'crossed') return `${who} crossed ${nameOf(event.portal)}`;
  return event.from === null ? `${who} logged in at ${event.to}` : `${who} → ${event.to}`;
}

export function noteActivity(event: MeshEvent): void {
  const text = textOf(event);
  if (text !== lines[0]?.text && lines.unshift({ time: Date.now(), text }) > maxLines) lines.pop();
}

export function renderActivity(): void {
  show(byId('activity'), lines, () => lines.map(({ time, text }) => logLine(time, text)));
}
