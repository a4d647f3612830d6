import type { DevEnvironment, Plugin } from 'vite';

/** The text of each of a game's files, by path. */
export type Sources = ReadonlyMap<string, string>;

const withSlashes = (path: string): string => path.replaceAll('\\', '/');

/**
 * Serves pages the files that they share with the hosts, such as world.ts, as the hosts run them. A save that the
 * hosts refuse then reaches no tab, open or new.
 */
export class RunningSources {
  #sources: Sources = new Map();
  #pages: DevEnvironment | undefined;

  readonly plugin: Plugin = {
    name: 'seamline-running-sources',
    enforce: 'pre',
    configureServer: ({ environments }) => void (this.#pages = environments.client),
    // Not `load`, which would pass over Vite's checks of what may be served.
    transform: (_, id) => this.#sources.get(id),
    hotUpdate: ({ file }) => (this.#sources.has(file) ? [] : undefined),
  };

  /** Updates the pages that have loaded a file which is now different. */
  async adopt(sources: Sources): Promise<void> {
    const before = this.#sources;
    this.#sources = new Map([...sources].map(([file, text]) => [withSlashes(file), text]));
    const pages = this.#pages;
    const changed = [...before.keys()].filter((file) => before.get(file) !== this.#sources.get(file));
    for (const file of changed) pages?.moduleGraph.onFileChange(file);
    for (const file of changed)
      for (const module of pages?.moduleGraph.getModulesByFile(file) ?? []) await pages?.reloadModule(module);
  }
}
