/** A user with a scratch home, a checkout in it, and a shell. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

const REGISTRY_VARIABLES = /^(pip_|uv_|npm_config_(registry|cafile)$)|_proxy$|^ssl_cert_|_ca_(bundle|certs)$/i;

/** Variables for those of these paths in the real home that exist. */
const inRealHome = (paths) =>
  Object.fromEntries(
    Object.entries(paths)
      .map(([name, path]) => [name, process.env[name] ?? join(homedir(), path)])
      .filter(([, path]) => existsSync(path)),
  );

/** How this machine reaches the registries. Only set-up steps get these. */
const REGISTRIES = {
  ...inRealHome({
    NPM_CONFIG_USERCONFIG: ".npmrc",
    PIP_CONFIG_FILE: ".config/pip/pip.conf",
    UV_CONFIG_FILE: ".config/uv/uv.toml",
  }),
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => REGISTRY_VARIABLES.test(name))),
};

/** `venv` is relative to the home. */
export function activating(env, venv?: string) {
  return venv ? { ...env, VIRTUAL_ENV: join(env.HOME, venv), PATH: `${join(env.HOME, venv, "bin")}:${env.PATH}` } : env;
}

/** Each folder of the PATH that has the program gives way to one with links to all the others. */
export function lacking(env, program) {
  const without = (folder) => {
    if (!existsSync(join(folder, program))) return folder;
    const links = mkdtempSync(join(env.HOME, "bin-"));
    for (const name of readdirSync(folder)) if (name !== program) symlinkSync(join(folder, name), join(links, name));
    return links;
  };
  return { ...env, PATH: env.PATH.split(":").map(without).join(":") };
}

export async function newUser() {
  // The sandbox treats /tmp and the home folder differently, so the one must not be in the other.
  const home = realpathSync(mkdtempSync("/var/tmp/covey-projects-"));
  const cwd = join(home, "project");
  mkdirSync(cwd);
  // A project must not find Covey's own dev dependencies on the PATH.
  const tools = process.env.PATH.split(":").filter((folder) => !folder.includes("node_modules"));
  const env = {
    HOME: home,
    PATH: [join(home, ".local/bin"), dirname(process.execPath), ...tools].join(":"),
    DO_NOT_TRACK: "1",
    YARN_ENABLE_TELEMETRY: "0",
    ...inRealHome({ RUSTUP_HOME: ".rustup", PYENV_ROOT: ".pyenv" }),
  };
  // A proxy that hangs up keeps the registries away from commands that run outside the sandbox.
  const proxy = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  const offline = { ...env, HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}` };
  return {
    cwd,
    env: offline,
    setUp: (script) => mustRun({ cwd, env: { ...env, ...REGISTRIES } }, script),
    remove() {
      proxy.close();
      rmSync(home, { recursive: true, force: true });
    },
  };
}

export async function run({ cwd, env, signal }, file, ...args) {
  const child = spawn(file, args, { cwd, env, signal, stdio: ["ignore", "pipe", "pipe"] });
  const printed = { stdout: "", output: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (printed.stdout += text));
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (printed.output += text));
  const [code] = await once(child, "close");
  return { code, ...printed };
}

const shell = (user, script) => run(user, "bash", "-eo", "pipefail", "-c", script);

export async function mustRun(user, script) {
  const { code, stdout, output } = await shell(user, script);
  if (code !== 0) throw new Error(`This exited with ${code}:\n${script}\n${output}`);
  return stdout;
}
