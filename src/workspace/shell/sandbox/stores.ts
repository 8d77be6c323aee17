/** Where programs keep logins and keys. Tokens that builds need aren't here: `config/secrets.ts` has those. */
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import type { Environment } from "../../../core/shell.ts";
import { namesIn, statsOf } from "../../files/entries.ts";
import { wildcard } from "../../policy/wildcard.ts";

export interface Store {
  path: string;
  /** The commands that fail without it. */
  programs: string[];
}

const MAC = "~/Library/Application Support";

/** Only their profiles, since a browser that a test starts writes its crash reports beside them. */
const CHROMIUMS = [
  ...["google-chrome", "google-chrome-beta", "chromium", "microsoft-edge"].map((name) => `$XDG_CONFIG_HOME/${name}`),
  ...["Google/Chrome", "Chromium", "Microsoft Edge", "Arc/User Data"].map((name) => `${MAC}/${name}`),
  ...["$XDG_CONFIG_HOME", MAC].flatMap((top) => [`${top}/BraveSoftware/Brave-Browser`, `${top}/Vivaldi`]),
  "$XDG_CONFIG_HOME/vivaldi",
];

/** By the programs that use them. A variable may hold a list, and the last name may have a `*`. */
const STORES = {
  "ssh scp sftp ssh-add ssh-keygen": ["~/.ssh"],
  "gpg pass sops": [
    ...["~/.gnupg", "$GNUPGHOME", "~/.password-store", "$PASSWORD_STORE_DIR"],
    ...["$XDG_CONFIG_HOME/sops/age", `${MAC}/sops/age`, "$SOPS_AGE_KEY_FILE"],
  ],
  aws: ["~/.aws", "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_CONFIG_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE"],
  "gcloud gsutil": ["~/.config/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS", "~/.boto"],
  az: ["~/.azure", "$AZURE_CONFIG_DIR"],
  oci: ["~/.oci"],
  doctl: ["$XDG_CONFIG_HOME/doctl", `${MAC}/doctl`],
  "fly flyctl": ["~/.fly/config.yml"],
  rclone: ["$XDG_CONFIG_HOME/rclone", "$RCLONE_CONFIG"],
  terraform: ["~/.terraform.d/credentials.tfrc.json"],
  pulumi: ["~/.pulumi/credentials.json", "$PULUMI_HOME/credentials.json"],
  vault: ["~/.vault-token"],
  "kubectl helm": ["~/.kube", "$KUBECONFIG"],
  "docker podman": [
    ...["~/.docker/config.json", "$DOCKER_CONFIG/config.json", "$REGISTRY_AUTH_FILE"],
    ...["$XDG_CONFIG_HOME/containers/auth.json", "$XDG_RUNTIME_DIR/containers/auth.json"],
  ],
  "gh hub": ["$XDG_CONFIG_HOME/gh", "$GH_CONFIG_DIR", "$XDG_CONFIG_HOME/hub"],
  glab: ["$XDG_CONFIG_HOME/glab-cli", `${MAC}/glab-cli`, "$GLAB_CONFIG_DIR"],
  "push fetch pull clone": ["~/.git-credentials", "$XDG_CONFIG_HOME/git/credentials"],
  // Other agents' folders also hold skills and roles, which stay readable.
  claude: ["~/.claude/.credentials.json", "~/.claude.json*", "$CLAUDE_CONFIG_DIR/.credentials.json"],
  codex: ["~/.codex", "$CODEX_HOME"].flatMap((top) => [`${top}/auth.json`, `${top}/.credentials.json`]),
  opencode: ["$XDG_DATA_HOME/opencode/*auth.json"],
  pi: ["~/.pi/agent/auth.json", "$PI_CODING_AGENT_DIR/auth.json"],
  gemini: ["~/.gemini/oauth_creds.json", "~/.gemini/.env"],
  copilot: ["$XDG_CONFIG_HOME/github-copilot"],
  "secret-tool security": ["$XDG_DATA_HOME/keyrings", "$XDG_DATA_HOME/kwalletd", "~/Library/Keychains"],
  "": [
    ...CHROMIUMS.flatMap((top) => [`${top}/Default`, `${top}/Profile *`, `${top}/Local State`]),
    ...["~/.mozilla/firefox/*.*", "$XDG_CONFIG_HOME/mozilla/firefox/*.*", `${MAC}/Firefox/Profiles`],
    ...["~/snap/firefox/common/.mozilla", "~/snap/chromium/common/chromium", "~/.var/app/org.mozilla.firefox"],
    ...["~/Library/Safari", "~/Library/Cookies"],
  ],
};

/** Returns a function that lists the stores that exist when it is called. */
export function credentialStores(env: Environment): () => Store[] {
  const home = env.HOME || homedir();
  // What was stored before a variable was set is still in the usual place.
  const usual: Environment = {
    "~": home,
    XDG_CONFIG_HOME: join(home, ".config"),
    XDG_DATA_HOME: join(home, ".local/share"),
  };
  const placesOf = (pattern: string) => {
    const [name = "", ...rest] = pattern.replace("$", "").split("/");
    const tops = [usual[name] ?? "", ...(env[name]?.split(delimiter) ?? [])];
    return [...new Set(tops)].filter(isAbsolute).map((top) => join(top, ...rest));
  };
  const known = Object.entries(STORES).map(([programs, patterns]) => ({
    programs: programs.match(/\S+/g) ?? [],
    places: patterns.flatMap(placesOf),
  }));
  return () => known.flatMap(({ programs, places }) => places.flatMap(existing).map((path) => ({ path, programs })));
}

function existing(pattern: string): string[] {
  const [folder, name] = [dirname(pattern), basename(pattern)];
  if (!name.includes("*")) return statsOf(pattern) ? [pattern] : [];
  const names = statsOf(folder) ? namesIn(folder) : [];
  return names.filter(wildcard(name)).map((each) => join(folder, each));
}
