import type { InspectionEvent } from '../../api/host.ts';
import type { MeshEvent } from '../../api/index.ts';
import { Activity } from './activity.ts';
import { ask, follow, inspectPath } from './admin.ts';
import { pollCosts, renderCosts } from './costs-panel.ts';
import { renderDetails } from './details-panel.ts';
import { byId } from './dom.ts';
import { Finder, isAddress } from './finder.ts';
import { renderHeader } from './header.ts';
import { renderHosts } from './hosts-panel.ts';
import { renderMachine } from './machine-panel.ts';
import { MapView } from './map-view.ts';
import { Model } from './model.ts';
import { renderProblems } from './problems-panel.ts';
import { offerQueries } from './query-panel.ts';
import { renderRelease } from './release-panel.ts';
import { SendForm } from './send-form.ts';
import { offerStately } from './stately.ts';
import { renderTree } from './tree.ts';

const renderMs = 100;
const typingMs = 250;
const eventTypes = ['handover', 'crossed', 'refused', 'loan', 'link'] as const;

const model = new Model();
const mapView = new MapView(model);
const sendForm = new SendForm(model);
const activity = new Activity(model);
const filter = byId<HTMLInputElement>('filter');

function render(): void {
  model.actors.sweep(model.actor);
  renderHeader(model);
  renderHosts(model);
  renderRelease(model);
  renderTree(model, filter.value.trim());
  renderMachine(model);
  renderDetails(model, sendForm);
  renderProblems(model, sendForm);
  renderCosts();
  mapView.render();
  activity.render();
}

/** One request at a time, and none from a hidden tab. A slow answer slows the polling, which spares a busy mesh. */
function poll(gapMs: number, work: () => Promise<unknown>): void {
  const next = async (): Promise<void> => {
    const startedAt = performance.now();
    if (!document.hidden) await work().catch(() => {});
    setTimeout(() => void next(), Math.max(gapMs, Math.min(1000, 3 * (performance.now() - startedAt))));
  };
  void next();
}

let stopInspecting = (): void => {};
let typing: number | undefined;
let inspected: string | undefined;

/** Hosts can filter by the start of an address. Any other text is looked for in what they send. */
const prefix = (): string => (isAddress(filter.value.trim()) ? filter.value.trim() : '');

function inspect(): void {
  if (inspected === prefix()) return;
  inspected = prefix();
  stopInspecting();
  const { actors } = model;
  stopInspecting = follow<InspectionEvent>(
    inspectPath(inspected),
    (event) => actors.hear(event),
    () => actors.all.clear(),
  );
}

filter.oninput = () => {
  clearTimeout(typing);
  typing = window.setTimeout(inspect, typingMs);
};
new Finder(model, filter).listen();
const tabs = [...document.querySelectorAll<HTMLElement>('[role=tab]')];
for (const chosen of tabs) {
  chosen.onclick = () => {
    for (const tab of tabs) {
      tab.ariaSelected = String(tab === chosen);
      byId(tab.getAttribute('aria-controls')!).hidden = tab !== chosen;
    }
  };
}
byId('clear-problems').onclick = () => model.order('mesh', 'sys.clearProblems');
byId('add-host').onclick = () => model.order('mesh', 'sys.addHost');
model.onSelect = () => sendForm.aimAt(model.selection.address);
model.select('mesh');
offerQueries(byId('stately-open'));
offerStately(prefix);

inspect();
for (const type of eventTypes) {
  follow<MeshEvent>(`events/${type}`, (event) => {
    activity.note(event);
    if (event.type === 'handover') mapView.ripple(event.id, event.to);
  });
}
// Only this poll's failures are shown, since the others fail for the same reasons.
poll(500, () => model.pollStatus());
poll(1000, () => model.pollProblems());
poll(200, pollCosts);
poll(200, () => model.pollMap());
poll(200, () => model.selection.poll());
poll(1000, () => ask('mesh', 'sys.subscribe', { types: eventTypes }, 4));
setInterval(() => document.hidden || render(), renderMs);
