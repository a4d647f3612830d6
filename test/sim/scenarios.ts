import { land } from './land/scenario.ts';
import { rush } from './rush/scenario.ts';
import type { ScenarioKind } from './scenario.ts';
import { streets } from './streets/scenario.ts';
import { years } from './years/scenario.ts';

export const scenarios: Record<string, ScenarioKind> = {
  streets,
  land,
  years,
  rush,
};
