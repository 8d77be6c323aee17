import { expect, test } from "vitest";
import { openRoot } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { scratch } from "../kit.ts";

test("an outside root's board outlives a restart that comes before its first teammate", async () => {
  const options = { ...scratch(), model: scriptedModel(() => "ok"), team: true };
  const first = await openRoot(options);
  await first.call("board_create", { title: "Port the parser" });
  await first.close({ suspend: true });
  await using second = await openRoot({ ...options, resume: first.session.id });
  expect((await second.call("board_list", {})).text).toContain("Port the parser");
});
