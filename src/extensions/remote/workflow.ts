/**
 * The Temporal workflow of one turn. It only schedules steps: its history is the log that both sides write to and
 * read, so it keeps nothing of that itself. Temporal bundles this file alone, so it imports only types from Covey.
 */
import * as temporal from "@temporalio/workflow";
import type { StepInput, StepOutput } from "./log.ts";

/** Far below Temporal's limit, so that a worker that takes over replays it quickly. */
const LONGEST_HISTORY = 2000;
const MOST_FAILURES = 8;

interface Position extends Omit<StepOutput, "piece"> {
  step: number;
  /** How many pieces the session has sent. */
  sent: number;
}

export async function coveyAgent(from: Position = { step: 0, sent: 0, waitsAfter: 0 }): Promise<void> {
  let { sent, ...position } = from;
  temporal.setHandler(temporal.defineSignal("session"), () => void sent++);
  temporal.setHandler(temporal.defineSignal("worker"), () => {});
  const isLong = () => {
    const { continueAsNewSuggested, historyLength } = temporal.workflowInfo();
    return continueAsNewSuggested || historyLength > LONGEST_HISTORY;
  };
  try {
    for (let failures = 0; ; ) {
      // It stays open after its last step, since Temporal deletes closed workflows and the session may be away.
      await temporal.condition(() => !position.ended && (sent > (position.waitsAfter ?? -1) || isLong()));
      if (isLong()) await temporal.continueAsNew({ ...position, sent });
      const step = position.step + 1;
      try {
        const { piece: _logged, ...outcome } = await runStep(step, sent, position.queue);
        position = { step, ...outcome };
        failures = 0;
      } catch (error) {
        if (temporal.isCancellation(error) || !(error instanceof temporal.ActivityFailure)) throw error;
        position = { step };
        if (error.cause instanceof temporal.TimeoutFailure) continue;
        if (++failures >= MOST_FAILURES) throw error.cause;
        await temporal.sleep(250 * 2 ** failures);
      }
    }
  } catch (error) {
    // The session cancels it once the journal has the turn's end.
    if (!temporal.isCancellation(error)) throw error;
  }
}

/** Temporal never retries a step. The next has a new number, so readers ignore a worker that only seemed dead. */
function runStep(step: number, sent: number, queue?: string): Promise<StepOutput> {
  const input: StepInput = { step, sent, firstRun: temporal.workflowInfo().firstExecutionRunId };
  return temporal.scheduleActivity("step", [input], {
    activityId: String(step),
    startToCloseTimeout: "30 days",
    heartbeatTimeout: "5 s",
    retry: { maximumAttempts: 1 },
    cancellationType: "TRY_CANCEL",
    ...(queue && { taskQueue: queue, scheduleToStartTimeout: "5 s" }),
  });
}
