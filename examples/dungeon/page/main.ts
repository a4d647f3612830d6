import { connect } from 'seamline/client';
import { world } from '../world.ts';
import { listenToControls } from './controls.ts';
import { drawEachFrame } from './map.ts';
import { say, showPanels } from './panels.ts';

try {
  const client = await connect(world, { url: '/play', reload: true });
  showPanels(client);
  listenToControls(client);
  drawEachFrame(client, document.querySelector('canvas')!);
} catch (error) {
  say(String(error));
}
