import type { InspectionEvent } from '../../api/host.ts';
import type { MeshEvent } from '../../api/index.ts';
import { noteActivity, renderActivity } from './activity.ts';
import { ask, follow, inspectPath } from './admin.ts';
import { renderDetails } from './details-panel.ts';
import { byId, count, submitter } from './dom.ts';
import { renderHosts } from './hosts-panel.ts';
import { renderMachine } from './machine-panel.ts';
import { MapView } from './map-view.ts';
import { Model } from './model.ts';
import { renderProblems } from './problems-panel.ts';
import { offerQueries } from './query-panel.ts';
import { SendForm } from './send-form.ts';
import { offerStately } from './stately.ts';
import { renderTree } from './tree.ts';

const renderMs = 100;
const typingMs = 250;
const eventTypes = ['handover', 'crossed', 'refused', 'loan', 'link'] as const;

const model = new Model();
const mapView = new MapView(model);
const sendForm = new SendForm(model);
const filter = byId<HTMLInputElement>('filter');

function render(): void {
  const { hosts, containers, instances } = model.status;
  const loaded = containers.filter(({ host }) => host !== null).length;
  const entities = model.map.containers.reduce((sum, container) => sum + container.entities, 0);
  const players = hosts.reduce((sum, { clients }) => sum + clients, 0);
  byId('summary').textContent = [
    count(hosts.length, 'host'),
    `${loaded} of ${count(containers.length, 'container')} loaded`,
    count(instances.length, 'instance'),
    count(entities, 'entity', 'entities'),
    count(players, 'player'),
  ].join(' · ');
  if (byId('notice').textContent !== model.notice) byId('notice').textContent = model.notice;
  model.actors.sweep(model.actor);
  renderHosts(model);
  renderTree(model);
  renderMachine(model);
  renderDetails(model, sendForm);
  renderProblems(model, sendForm);
  mapView.render();
  renderActivity();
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

function inspect(): void {
  stopInspecting();
  const { actors } = model;
  stopInspecting = follow<InspectionEvent>(
    inspectPath(filter.value.trim()),
    (event) => actors.hear(event),
    () => actors.all.clear(),
  );
}

filter.oninput = () => {
  clearTimeout(typing);
  typing = window.setTimeout(inspect, typingMs);
};
byId('find').onsubmit = submitter(() => model.select(filter.value.trim() || 'mesh'));
byId('add-host').onclick = () => model.order('mesh', 'sys.addHost');
model.onSelect = () => sendForm.aimAt(model.selection.address);
model.select('mesh');
offerQueries(byId('stately-open'));
offerStately(() => filter.value.trim());

inspect();
for (const type of eventTypes) {
  follow<MeshEvent>(`events/${type}`, (event) => {
    noteActivity(event);
    if (event.type === 'handover') mapView.ripple(event.id, event.to);
  });
}
// Only this poll's failures are shown, since the others fail for the same reasons.
poll(500, () => model.pollStatus().catch((error: Error) => model.lose(error)));
poll(200, () => model.pollMap());
poll(200, () => model.pollSelection());
poll(1000, () => ask('mesh', 'sys.subscribe', { types: eventTypes }));
setInterval(() => document.hidden || render(), renderMs);
