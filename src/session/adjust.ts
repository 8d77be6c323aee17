/** Settings that change while a session is open. Like those it was opened with, they hold for a later process too. */

import { parseSettings, type Settings } from "../config/settings.ts";
import { Refusal } from "../core/errors.ts";
import { checkKeys } from "../core/options.ts";
import { ROOT } from "../core/paths.ts";
import { OWN_MODEL } from "../core/role.ts";
import { refreshRoot } from "../tree/spawn/root.ts";
import type { Runtime } from "./runtime.ts";

export type Budgets = Partial<Pick<Settings, "budget" | "budgetUsd">>;

export function recordSettings({ tree, setup }: Runtime): void {
  const { cwd, project, chosen, models } = setup;
  const budget = { tokens: setup.settings.budget, usd: setup.settings.budgetUsd };
  const model = models.mainId === OWN_MODEL ? undefined : models.mainId;
  const { baseUrl: _baseUrl, contextWindow: _contextWindow, ...settings } = { ...chosen, model };
  tree.record(ROOT, { type: "opened", cwd, project, settings, endpoints: models.endpoints, budget });
}

export function setBudget(runtime: Runtime, budgets: Budgets): void {
  checkKeys("setBudget", budgets, ["budget", "budgetUsd"]);
  const values = parseSettings(budgets, (key) => key);
  Object.assign(runtime.setup.settings, values);
  Object.assign(runtime.setup.chosen, values);
  recordSettings(runtime);
}

export function setModel(runtime: Runtime, name: string): void {
  const { tree, setup } = runtime;
  // A reply on its way would bring the old model's reasoning into the new epoch.
  if (tree.turns.has(tree.registry.root) && !runtime.outside)
    throw new Refusal("The model can change only between turns. Interrupt first.");
  setup.models.switchTo(name);
  recordSettings(runtime);
  refreshRoot(runtime);
}
