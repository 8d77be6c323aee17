import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { createOutput, readOutput } from "../../src/workspace/output.ts";

const folder = mkdtempSync(join(tmpdir(), "output-test-"));
const file = join(folder, "b1.log");
afterAll(() => rmSync(folder, { recursive: true }));

test("a reader gets each whole character once, or is told what the cap dropped", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "\n", "é", "語", "🐦"), maxLength: 600, size: "max" });
  const property = fc.property(text, fc.integer({ min: 1, max: 90 }), fc.nat(60), (content, chunk, maxBytes) => {
    const bytes = Buffer.from(content);
    using output = createOutput(file, 400);
    let offset = 0;
    function read() {
      const page = readOutput(file, offset, maxBytes);
      expect(page.text).toBe(bytes.subarray(offset + (page.skipped ?? 0), page.offset).toString());
      expect(page.text).not.toContain("\uFFFD");
      expect(Buffer.byteLength(page.text)).toBeLessThanOrEqual(Math.max(maxBytes, 4));
      offset = page.offset;
      return page.remaining;
    }
    for (let at = 0; at < bytes.length; at += chunk) {
      output.write(bytes.subarray(at, at + chunk));
      expect(statSync(file).size).toBeLessThanOrEqual(400);
      read();
    }
    while (read());
    expect(offset).toBe(bytes.length);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("an excerpt keeps the true beginning and end past the cap", () => {
  using output = createOutput(file, 100_000);
  output.write("first");
  for (let i = 0; i < 100; i++) output.write("語".repeat(1_000));
  output.write("last");
  expect(output.excerpt().excerpt).toMatch(
    /^first語+\n\[\d+ bytes left out\. The end of the output is in .*\]\n語+last$/,
  );
  expect(readOutput(file, 0, 10).skipped).toBeGreaterThan(200_000);
});

test("output that quotes another file's notice is plain output", () => {
  const text = "[99 bytes were dropped from the start of b2.log]\nmore";
  using output = createOutput(file);
  output.write(text);
  expect(readOutput(file, 0, 100)).toEqual({ text, offset: text.length });
});

test("a task that has written nothing has empty output", () => {
  expect(readOutput(join(folder, "none.log"), 0, 100)).toEqual({ text: "", offset: 0 });
});
