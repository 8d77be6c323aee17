/** Settings that change while a session is open. Like those it was opened with, they hold for a later process too. */

import { parseSettings, type Settings } from "../config/settings.ts";
import { Refusal } from "../core/errors.ts";
import { checkKeys } from "../core/options.ts";
import { ROOT } from "../core/paths.ts";
import { UNNAMED_MODEL } from "../core/role.ts";
import type { Uses } from "../tree/kernel.ts";
import { refreshRoot } from "../tree/spawn/root.ts";

/** What `setBudget` takes. */
export type Budgets = Partial<Pick<Settings, "budget" | "budgetUsd">>;

export function recordSettings({ tree, setup }: Uses<"tree" | "setup">): void {
  const { cwd, project, chosen, models } = setup;
  const budget = { tokens: setup.settings.budget, usd: setup.settings.budgetUsd };
  const model = models.mainId === UNNAMED_MODEL ? undefined : models.mainId;
  const { baseUrl: _baseUrl, contextWindow: _contextWindow, ...settings } = { ...chosen, model };
  const extensions = setup.extensions.length > 0 ? setup.extensions.map(({ name }) => name) : undefined;
  tree.record(ROOT, { type: "opened", cwd, project, settings, endpoints: models.endpoints, budget, extensions });
}

export function setBudget(deps: Uses<"tree" | "setup">, budgets: Budgets): void {
  checkKeys("setBudget", budgets, ["budget", "budgetUsd"]);
  const values = parseSettings(budgets, (key) => key);
  Object.assign(deps.setup.settings, values);
  Object.assign(deps.setup.chosen, values);
  recordSettings(deps);
}

export function setModel(deps: Uses<"tree" | "setup" | "toolbox" | "prompts">, name: string): void {
  const { tree, setup } = deps;
  // A reply on its way would bring the old model's reasoning into the new epoch.
  if (tree.turns.has(tree.registry.root) && !tree.registry.root.spec.outside)
    throw new Refusal("The model can change only between turns. Interrupt first.");
  setup.models.switchTo(name);
  recordSettings(deps);
  refreshRoot(deps);
}
