/**
 * One check for each promise. A check takes the world and returns any of these hooks, which throw when it is broken:
 *
 * - `event`: an event was committed.
 * - `request`: the model received a request.
 * - `tool`, `returned`: a tool of the host really ran, and came to its end.
 * - `work`: a request or a tool began.
 * - `accepted`, `approved`, `collected`, `ran`: the host's mail was taken, it said yes, or it got a result.
 * - `crash`: the process is about to die.
 * - `rest`: nothing is left to schedule.
 * - `end`: the plan is over.
 */
import { authority } from "./authority.ts";
import { debts } from "./debts.ts";
import { delivery } from "./delivery.ts";
import { effects } from "./effects.ts";
import { growth } from "./growth.ts";
import { honesty } from "./honesty.ts";
import { limits } from "./limits.ts";
import { progress } from "./progress.ts";
import { team } from "./team.ts";

export const CHECKS = {
  "Nothing is lost or doubled (mail)": delivery,
  "Nothing is lost or doubled (results)": debts,
  "Nothing is lost or doubled (calls)": effects,
  "Nothing runs away": limits,
  "Nothing hangs": progress,
  "Failure never looks like success": honesty,
  "No agent has more authority than the session": authority,
  "History only grows": growth,
  "A team keeps its rules": team,
};
