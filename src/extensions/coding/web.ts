import { pipeline } from "node:stream";
import { runInNewContext } from "node:vm";
import type { HtmlToTextOptions } from "html-to-text";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { Environment } from "../../core/shell.ts";
import type { ToolContext } from "../../core/tool.ts";
import { connect } from "../../models/http.ts";

export interface Page {
  /** After redirects. */
  url: URL;
  status: number;
  text: string;
  /** The download reached its limit. */
  cut: boolean;
}

const MAX_BYTES = 5_000_000;
const MAX_REDIRECTS = 10;
const REQUEST_MS = 30_000;
const CONVERSION_MS = 5000;
const HEADERS = {
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
  "accept-encoding": "gzip",
  "user-agent": "covey",
};
const REDIRECTS = [301, 302, 303, 307, 308];
const TEXT_TYPES = /^$|^text\/|[/+](json|ndjson|xml|javascript|yaml|toml)\b|\/x-(sh|yaml|ndjson)\b/;

export function webUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base?.href);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new Refusal(`${text} can't be fetched: a URL must start with http:// or https://.`);
  }
  if (url.username || url.password) throw new Refusal("A URL with a user name or password can't be fetched.");
  return url;
}

/** The caller has authorised the first domain. Each further one is authorised before it is contacted. */
export async function fetchPage(
  first: URL,
  context: Pick<ToolContext, "signal" | "authorize" | "shell">,
): Promise<Page> {
  const authorized = new Set([first.hostname]);
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const answer = await request(url, context.shell.env, context.signal);
    if (!(answer instanceof URL)) return answer;
    url = answer;
    if (!authorized.has(url.hostname)) await context.authorize({ kind: "network", domain: url.hostname });
    authorized.add(url.hostname);
  }
  throw new Refusal(`${first} redirects more than ${MAX_REDIRECTS} times.`);
}

/** Resolves with the page, or with the URL that it redirects to. */
async function request(url: URL, env: Environment, signal: AbortSignal): Promise<Page | URL> {
  const timeout = AbortSignal.timeout(REQUEST_MS);
  const done = new AbortController();
  using _connection = { [Symbol.dispose]: () => done.abort() };
  try {
    // Unlike `fetch`, this honours proxy variables.
    const response = await connect(url.origin, env)(url.pathname + url.search, {
      signal: AbortSignal.any([signal, timeout, done.signal]),
      headers: HEADERS,
    });
    const { statusCode: status = 0, headers } = response;
    if (REDIRECTS.includes(status) && headers.location) return webUrl(headers.location, url);
    const type = headers["content-type"]?.toLowerCase() ?? "";
    if (!TEXT_TYPES.test(type)) throw new Refusal(`${url} is ${type}, not text. Download it with a shell command.`);
    const { createGunzip } = await import("node:zlib");
    const isZipped = headers["content-encoding"] === "gzip";
    const { bytes, cut } = await download(isZipped ? pipeline(response, createGunzip(), () => {}) : response);
    const text = new TextDecoder(/charset="?([\w-]+)/.exec(type)?.[1]).decode(bytes);
    return { url, status, cut, text: type.includes("html") ? await htmlToText(text, url) : text };
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof Refusal) throw error;
    if (timeout.aborted) throw new Refusal(`${url} didn't answer in full within ${REQUEST_MS / 1000} s.`);
    throw new Refusal(`${url} can't be fetched: ${messageOf(error) || "the connection failed"}.`);
  }
}

async function download(body: AsyncIterable<Buffer>): Promise<{ bytes: Buffer; cut: boolean }> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BYTES) break;
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, MAX_BYTES)), cut: size > MAX_BYTES };
}

async function htmlToText(html: string, url: URL): Promise<string> {
  const { convert } = await import("html-to-text");
  const pathRewrite = (href: string) => URL.parse(href, url.href)?.href ?? href;
  const options: HtmlToTextOptions = {
    wordwrap: false,
    limits: { maxDepth: 200 },
    selectors: [
      { selector: "a", options: { pathRewrite, hideLinkHrefIfSameAsText: true } },
      { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
      ...["td", "th"].map((selector) => ({ selector, format: "inlineSurround", options: { suffix: " | " } })),
      ...["img", "svg", "nav", "template"].map((selector) => ({ selector, format: "skip" })),
      // Capitals would change the names in an API's headings.
      ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
    ],
  };
  // Parsing is quadratic in the depth of nesting, and only `vm` can put a time limit on synchronous work.
  return runInNewContext("convert(html, options)", { convert, html, options }, { timeout: CONVERSION_MS });
}
