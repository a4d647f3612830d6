import { chromium, ensureTool, natsServer } from './tools.ts';

/** Runs once before any test file, so that parallel workers never race for the package manager. */
export function setup(): void {
  ensureTool(natsServer);
  ensureTool(chromium);
}
