import { natsProgram } from './nats-program.ts';
import { caddy, chromium, ensureTool, postgres } from './tools.ts';

/** Runs once before any test file, so that parallel workers never race for the package manager. */
export function setup(): void {
  natsProgram();
  ensureTool(chromium);
  ensureTool(caddy);
  ensureTool(postgres);
}
