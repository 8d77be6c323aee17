import { expect, test } from "vitest";
import { manualClock } from "../../src/testing/index.ts";

test("fires timers in order, those that they start included, and no cancelled one", async () => {
  const clock = manualClock();
  const fired = [];
  const note = () => fired.push(clock.now());
  clock.after(30, note);
  clock.after(10, () => clock.soon(() => clock.soon(() => clock.after(5, note))));
  clock.after(20, note)[Symbol.dispose]();
  clock.after(51, note);
  expect(clock.pending).toBe(3);

  await clock.advance(50);
  expect(fired).toEqual([15, 30]);
  expect(clock.now()).toBe(50);
  expect(clock.pending).toBe(1);
});
