import { type Browser, chromium as playwrightChromium } from 'playwright-core';
import { chromium, ensureTool } from './tools.ts';

/** The system's Chromium, headless, with WebGL drawn in software so that no GPU is needed. Close it when done. */
export function launchChromium(extraArguments: readonly string[] = []): Promise<Browser> {
  return playwrightChromium.launch({
    executablePath: ensureTool(chromium),
    args: ['--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--disable-quic', ...extraArguments],
  });
}
