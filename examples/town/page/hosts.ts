import type { Client } from 'seamline/client';
import type { Town } from '../world.ts';

const palette = ['#7fc8a0', '#f0c27b', '#8db4ea', '#e79aa8', '#b9a0e3', '#c6d46f', '#72cdd4', '#d9a07c'];

/** Calls back with a colour for each host that runs part of the town, now and whenever a container moves. */
export function watchHosts(client: Client<Town>, show: (colours: ReadonlyMap<string, string>) => void): void {
  // Remembered, or the colours would change as plots leave the view of a player who goes through a door.
  const hostOfPlot = new Map<string, string>();
  const update = (plot: string, host: string): void => {
    const names = [...new Set(hostOfPlot.set(plot, host).values())].sort();
    show(new Map(names.map((name, index) => [name, palette[index % palette.length]])));
  };
  client.onEnter('plot', (plot) => plot.watch('host', (host) => update(plot.id, host)));
}
