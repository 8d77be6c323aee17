import { ModelError, type ModelFault } from "../core/model.ts";

/** The model that an error came from. A user's own AI SDK model has only an id. */
export interface Origin {
  id: string;
  url?: string;
  key?: string;
  keyVariable?: string;
}

/** A web page or other document in place of a stream. Whatever sent it is not the model. */
export class NoStream extends Error {}

export class RateLimit extends ModelError {
  constructor(message: string, retryAfterMs: number | undefined) {
    super("transient", message);
    this.retryAfterMs = retryAfterMs;
  }
}

/** The fields of an AI SDK call error, a stream's error event or a socket error. Any may be missing. */
interface Failure {
  name?: string;
  message?: unknown;
  type?: unknown;
  code?: unknown;
  syscall?: string;
  statusCode?: number;
  responseBody?: string;
  responseHeaders?: Record<string, unknown>;
  cause?: Failure;
}

const QUOTA =
  /insufficient_quota|enforced_spend_limit_reached|credit balance|insufficient (balance|credits)|billing_(error|hard_limit)|specified (\w+ )?API usage limits|RequestsPerDay/i;
const BAD_KEY = /API_KEY_INVALID|invalid_api_key|authentication_error/;
const OVERFLOW =
  /prompt (is )?too long|context[_ ]length[_ ]exceeded|maximum (context|prompt) length|exceeds? (the )?(available |model's )?context|exceed_context_size|context size has been exceeded|input token count.*exceeds|request[_ ]too[_ ]large|greater than the context length/i;
const UNKNOWN_MODEL = /model_not_found|model not exist|not a valid model|(unknown|invalid) model/i;
const BUSY = /rate_limit|overloaded/i;
const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|ERR_PROXY_TUNNEL)$/;
const BAD_TLS = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|^EPROTO$|WRONG_VERSION/;
/** A request that the provider package can't build. */
const BAD_REQUEST = /^AI_(UnsupportedFunctionality|InvalidPrompt|InvalidArgument)Error$/;
const LONGEST_DETAIL = 400;

/**
 * Turns any failure into a `ModelError` with a one-line message. The cause isn't attached, since it may hold the key.
 */
export function diagnose(cause: unknown, origin: Origin, now: number): ModelError {
  if (cause instanceof ModelError) return cause;
  const failure: Failure = typeof cause === "object" && cause !== null ? cause : { message: cause };
  const { id, url = "its server", key, keyVariable } = origin;
  const status = failure.statusCode ?? (Number(failure.code) || undefined);
  const code = String(rootCause(failure).code);
  const detail = oneLine(detailOf(failure), key);
  // An error inside a stream has no status, only these.
  const kind = `${failure.type} ${failure.code}`;
  const evidence = `${detail} ${kind} ${failure.responseBody?.slice(0, 10_000)}`;
  const said = status && status >= 300 ? `HTTP ${status}: ${detail}` : detail;
  const error = (fault: ModelFault, text: string) => new ModelError(fault, `${text} (${said})`);

  if (UNREACHABLE.test(code) || (code === "ETIMEDOUT" && rootCause(failure).syscall !== "read")) {
    const message = `Can't reach ${url} (${code}). Start the server, or check --base-url and any proxy.`;
    return Object.assign(new ModelError("transient", message), { unreached: true });
  }
  if (BAD_TLS.test(code))
    return error("fatal", `No secure connection to ${url}. Check the URL, or set NODE_EXTRA_CA_CERTS.`);
  if (status === 402 || QUOTA.test(evidence)) return error("account", `${id} is out of quota or credit.`);
  if (status === 401 || status === 403 || BAD_KEY.test(evidence) || /authentication|permission/.test(kind)) {
    return error("account", `${id} denied access. Check ${keyVariable ?? "the key"}.`);
  }
  if (status === 413 || OVERFLOW.test(evidence)) return error("overflow", `The history is too long for ${id}.`);
  if (status === 429 || status === 529 || (status !== 400 && BUSY.test(evidence))) {
    return new RateLimit(`${id} is rate-limited or overloaded. (${said})`, retryAfter(failure, now));
  }
  if (status === 404 || UNKNOWN_MODEL.test(evidence) || kind.includes("not_found")) {
    return error("fatal", `Unknown model ${id} at ${url}. Check the model's id and the base URL.`);
  }
  const rejected = status ? status >= 300 && status < 500 && status !== 408 && status !== 409 : false;
  if (rejected || /\binvalid_|bad_request/.test(kind) || BAD_REQUEST.test(failure.name ?? "")) {
    return error("fatal", `${id} rejected the request.`);
  }
  return Object.assign(error("transient", `${id} failed to answer.`), {
    retryAfterMs: retryAfter(failure, now),
    unreached: rootCause(failure) instanceof NoStream,
  });
}

function rootCause(failure: Failure, depth = 0): Failure {
  return failure.cause && depth < 5 ? rootCause(failure.cause, depth + 1) : failure;
}

function detailOf(failure: Failure): string {
  const { message } = rootCause(failure);
  if (!failure.responseBody?.trim()) return String(message ?? JSON.stringify(failure));
  try {
    const body = JSON.parse(failure.responseBody);
    // OpenRouter keeps the words of the provider behind it in `metadata.raw`.
    const texts = [body.error?.metadata?.raw, body.error?.message, body.error, body.message, body.detail];
    return texts.find((text) => typeof text === "string") ?? failure.responseBody;
  } catch {
    return failure.responseBody;
  }
}

function oneLine(text: string, key: string | undefined): string {
  // A shorter key is a placeholder, and would match inside ordinary words.
  const safe = key && key.length > 3 ? text.replaceAll(key, "[key]") : text;
  const line = safe.replace(/[\s\p{Cc}]+/gu, " ").trim();
  return line.length > LONGEST_DETAIL ? `${line.slice(0, LONGEST_DETAIL)}…` : line;
}

function retryAfter({ responseHeaders: headers, responseBody = "" }: Failure, now: number): number | undefined {
  const header = String(headers?.["retry-after"]);
  const geminiSeconds = /"retryDelay":\s*"([\d.]+)s"/.exec(responseBody)?.[1];
  return [
    Number(headers?.["retry-after-ms"]),
    Number(header) * 1000,
    Date.parse(header) - now,
    Number(geminiSeconds) * 1000,
  ].find(Number.isFinite);
}
