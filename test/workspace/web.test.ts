import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { webFetch } from "../../src/extensions/coding/tools/web-fetch.ts";
import { agentIn, scratch } from "./files-fixture.ts";

async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}/`;
}
const page = (type, body, status = 200) =>
  serve((_, response) => response.writeHead(status, { "content-type": type }).end(body));
const fetchAs = (input, options) =>
  agentIn(scratch(), { allow: ["web_fetch(127.0.0.1)"], ...options })(webFetch, input);

test("turns HTML into text, with absolute links", async () => {
  const html = `<script>hidden()</script><h1>useState</h1><p>Caf\xe9 &amp; <a href="/a">more</a></p>
    <table><tr><td>a</td><td>b</td></tr></table><pre>if x:\n  y</pre>`;
  const url = await page("text/html; charset=ISO-8859-1", Buffer.from(html, "latin1"));
  expect(await fetchAs({ url })).toEqual({
    text: `useState\n\nCafé & more [${url}a]\n\na | b | \n\nif x:\n  y`,
    failed: false,
  });
});

test("goes through the session's proxy, and unpacks what it gets", async () => {
  const proxy = await serve(({ url }, response) => response.setHeader("content-encoding", "gzip").end(gzipSync(url)));
  const url = "http://pages.test/a?b";
  expect((await fetchAs({ url }, { allow: ["web_fetch(pages.test)"], env: { http_proxy: proxy } })).text).toBe(url);
});

test("an error page is a failure, and keeps its text", async () => {
  const url = await page("application/json", '{"error":1}', 404);
  expect(await fetchAs({ url })).toEqual({ text: '[HTTP status 404]\n{"error":1}', failed: true });
});

test("refuses what isn't text over HTTP", async () => {
  await expect(fetchAs({ url: await page("application/zip", "PK") })).rejects.toThrow("not text");
  await expect(fetchAs({ url: "file:///a" })).rejects.toThrow("http://");
  await expect(fetchAs({ url: await serve((request) => request.destroy()) })).rejects.toThrow("can't be fetched");
});

test("cuts an endless page, and says how to read on", async () => {
  const url = await serve((_, response) => {
    const more = () => response.write("x".repeat(2 ** 20));
    response.on("drain", more);
    more();
  });
  expect((await fetchAs({ url })).text).toMatch(/^x{40000}\n.*offset=40000\.\]$/);
  expect((await fetchAs({ url, offset: 4_999_999 })).text).toMatch(/^x\n.*download limit/);
});

test("a redirect to a new domain is authorised before it is followed", async () => {
  let visits = 0;
  const target = (await serve((_, response) => response.end(`visit ${++visits}`))).replace("127.0.0.1", "localhost");
  const url = await serve((_, response) => response.writeHead(302, { location: target }).end());
  await expect(fetchAs({ url })).rejects.toThrow("localhost");
  expect((await fetchAs({ url }, { approves: true })).text).toBe(`[Redirected to ${target}]\nvisit 1`);
});

test.each([
  ["/again", "redirects more than"],
  ["file:///a", "http://"],
])("a redirect to %s ends in an error", async (location, message) => {
  const url = await serve((_, response) => response.writeHead(302, { location }).end());
  await expect(fetchAs({ url })).rejects.toThrow(message);
});

test("stops when the turn does", async () => {
  const turn = new AbortController();
  const url = await serve(() => turn.abort(new Error("interrupted")));
  await expect(fetchAs({ url }, { signal: turn.signal })).rejects.toThrow("interrupted");
});
