import { expect, test } from "vitest";
import { edit } from "../../src/extensions/coding/tools/edit.ts";
import { read } from "../../src/extensions/coding/tools/read.ts";
import { write } from "../../src/extensions/coding/tools/write.ts";
import { agentIn, scratch } from "./files-fixture.ts";

const path = "a.ipynb";
const code = (source, ...outputs) => ({ cell_type: "code", execution_count: 1, metadata: {}, outputs, source });
const notebookOf = (...cells) => ({ cells, metadata: { scale: 1.5, name: "x" }, nbformat: 4, nbformat_minor: 5 });

// Python writes 1.0 and can escape accents, which JavaScript would spell another way.
const NOTEBOOK = `${JSON.stringify(
  notebookOf(
    { cell_type: "markdown", metadata: {}, source: "# Sales" },
    code(
      ['print("total")\n', "plot(sales)"],
      { output_type: "stream", name: "stdout", text: ["total\n"] },
      { output_type: "display_data", data: { "image/png": "iVBO".repeat(20_000), "text/plain": ["<Figure>"] } },
    ),
    code(["1 / 0"], { output_type: "error", ename: "Zero", evalue: "", traceback: ["\u001b[31mZero\u001b[0m"] }),
  ),
  null,
  1,
)}\n`
  .replace("1.5", "1.0")
  .replace('"x"', '"\\u00e9"');

function withNotebook(content = NOTEBOOK) {
  const folder = scratch({ [path]: content });
  return { call: agentIn(folder), saved: () => folder.get(path) };
}

test("read shows a notebook's cells and their text, without its images", async () => {
  const lines = (await withNotebook().call(read, { path })).split("\n");
  expect(lines.slice(0, -1)).toEqual([
    "1→[cell 1: markdown]",
    "2→# Sales",
    "3→[cell 2: code]",
    '4→print("total")',
    "5→plot(sales)",
    "6→[output]",
    "7→total",
    "8→[output, with image/png left out]",
    "9→<Figure>",
    "10→[cell 3: code]",
    "11→1 / 0",
    "12→[output]",
    "13→Zero",
  ]);
});

test.each(["\n", "\r\n"])("edit takes the text that read showed, and changes no other byte (%j)", async (end) => {
  const before = NOTEBOOK.replaceAll("\n", end);
  const { call, saved } = withNotebook(before);
  const edited = await call(edit, { path, old_text: '"total")\nplot(sales)', new_text: '"sum")\nplot(costs)' });
  expect(edited).toMatch("line 4");
  expect(saved()).toBe(before.replace('\\"total', '\\"sum').replace("(sales", "(costs"));
});

test("edit matches the source, and not the output that repeats it", async () => {
  const { call, saved } = withNotebook();
  await call(edit, { path, old_text: "total", new_text: "sum" });
  expect(saved()).toBe(NOTEBOOK.replace('\\"total', '\\"sum'));
});

test("edit refuses text that reaches beyond a cell's source", async () => {
  const editing = withNotebook().call(edit, { path, old_text: "# Sales\n[cell 2: code]", new_text: "" });
  await expect(editing).rejects.toThrow("within the source of one cell");
});

test("edit adds a cell", async () => {
  const { call, saved } = withNotebook();
  await call(edit, { path, old_text: "# Sales", new_text: "# Sales\n[cell: code]\nimport os\nload()" });
  const { cells } = JSON.parse(saved());
  expect(cells.map(({ source }) => source[0])).toEqual(["# Sales", "import os\n", 'print("total")\n', "1 / 0"]);
  expect(cells[1]).toEqual({ ...code(["import os\n", "load()"]), execution_count: null, id: expect.any(String) });
});

test("edit changes what only the JSON has, as long as it stays valid", async () => {
  const { call, saved } = withNotebook();
  await expect(call(edit, { path, old_text: '"scale": 1.0', new_text: "scale" })).rejects.toThrow("invalid");
  await call(edit, { path, old_text: '"scale": 1.0', new_text: '"scale": 2' });
  expect(saved()).toBe(NOTEBOOK.replace("1.0", "2"));
});

test("write doesn't lose outputs that read left out", async () => {
  const { call, saved } = withNotebook();
  await call(read, { path });
  await expect(call(write, { path, content: JSON.stringify(notebookOf()) })).rejects.toThrow("would lose");
  expect(saved()).toBe(NOTEBOOK);
});

test("write takes only JSON for a notebook", async () => {
  const call = agentIn(scratch());
  await expect(call(write, { path, content: "[cell 1: code]\nx = 1" })).rejects.toThrow("must be its JSON");
  expect(await call(write, { path, content: JSON.stringify(notebookOf(code("x = 1"))) })).toMatch("Created");
});

test("a notebook with conflict markers is plain text, so that it can be repaired", async () => {
  const { call, saved } = withNotebook(`<<<<<<< ours\n${NOTEBOOK}`);
  expect(await call(read, { path })).toMatch(/^1→<<<<<<< ours\n2→\{/);
  await call(edit, { path, old_text: "<<<<<<< ours\n", new_text: "" });
  expect(saved()).toBe(NOTEBOOK);
});
