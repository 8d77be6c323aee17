/** The real programs, each set up to talk to one loopback model server and to nothing else. */
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { call } from "../../src/testing/index.ts";

export const MODULES = join(import.meta.dirname, "node_modules");

export const RUNNERS = { covey: "covey", pi: "pi", codex: "codex", opencode: "acp:opencode acp" };

/** A call of each program's shell. */
export const SHELL = {
  pi: (command) => call("bash", { command }),
  codex: (cmd) => call("exec_command", { cmd, login: false }),
  opencode: (command) => call("bash", { command, description: "A command" }),
};

/** A whole environment, with `pi`, `codex`, `opencode` and `mcp-inspector` on its path. `url` ends in `/v1`. */
export function offline(home, url, { codexConfig = "" } = {}) {
  return {
    PATH: [programs(home), dirname(process.execPath), "/usr/bin", "/bin"].join(delimiter),
    HOME: home,
    NO_COLOR: "1",
    DO_NOT_TRACK: "1",
    npm_config_offline: "true",
    ...pi(home, url),
    ...codex(home, url, codexConfig),
    ...opencode(home, url),
  };
}

/** Covey doesn't look for programs in a `node_modules` folder. */
function programs(home) {
  const link = join(home, "bin");
  mkdirSync(home, { recursive: true });
  if (!existsSync(link)) symlinkSync(join(MODULES, ".bin"), link);
  return link;
}

function save(file, text) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

/** Its models are `mock/m` and `mock/other`. */
function pi(home, baseUrl) {
  const models = [{ id: "m" }, { id: "other" }];
  const mock = { baseUrl, api: "openai-completions", apiKey: "dummy", models };
  save(join(home, ".pi/agent/models.json"), JSON.stringify({ providers: { mock } }));
  const settings = { defaultProvider: "mock", defaultModel: "m", enableInstallTelemetry: false };
  save(join(home, ".pi/agent/settings.json"), JSON.stringify(settings));
  return { PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" };
}

const CODEX_FEATURES =
  "plugins apps remote_plugin daemon_auto_start daemon_updates in_app_updates api_key_model_discovery model_catalog_lookup";

function codex(home, url, more) {
  const CODEX_HOME = join(home, ".codex");
  const lines = [
    'model = "m"',
    'model_provider = "mock"',
    "check_for_update_on_startup = false",
    "analytics.enabled = false",
    "feedback.enabled = false",
    ...["exporter", "trace_exporter", "metrics_exporter"].map((name) => `otel.${name} = "none"`),
    ...CODEX_FEATURES.split(" ").map((name) => `features.${name} = false`),
    "[model_providers.mock]",
    'name = "mock"',
    `base_url = "${url}"`,
    'wire_api = "responses"',
    more,
  ];
  save(join(CODEX_HOME, "config.toml"), lines.join("\n"));
  return { CODEX_HOME };
}

function opencode(home, baseURL) {
  const mock = { npm: "@ai-sdk/openai-compatible", options: { baseURL, apiKey: "dummy" }, models: { m: {} } };
  const config = { provider: { mock }, enabled_providers: ["mock"], model: "mock/m", small_model: "mock/m" };
  save(join(home, ".config/opencode/opencode.json"), JSON.stringify(config));
  const off = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"];
  return { OPENCODE_PURE: "1", ...Object.fromEntries(off.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])) };
}
