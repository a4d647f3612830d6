import { connect } from 'seamline/client';
import { world } from '../world.ts';
import { bindControls } from './controls.ts';
import { showHud, showStatus } from './hud.ts';
import { View } from './view.ts';

try {
  const onQueue = (position: number): void => showStatus(`number ${position} in the queue`);
  const client = await connect(world, { url: '/play', reload: true, onQueue });
  const view = new View(document.querySelector('canvas')!, client);
  bindControls(client);
  showHud(client);
  // To try things in the browser's console: town.client.me.location
  Object.assign(window, { town: { client, view } });
} catch (error) {
  showStatus(error instanceof Error ? error.message : String(error));
  throw error;
}
