import picomatch from "picomatch";

/** As in `.gitignore`, a glob without a slash matches at any depth, and `*` matches dotfiles too. */
export function globMatcher(glob: string, { ignoreCase = false } = {}): (path: string) => boolean {
  const negated = glob.startsWith("!");
  const body = negated ? glob.slice(1) : glob;
  const matches = picomatch(body.includes("/") ? body : `**/${body}`, { dot: true, nocase: ignoreCase });
  return (path) => matches(path) !== negated;
}

/** The glob that matches only this path. */
export function escapeGlob(path: string): string {
  return path.replace(/[\\*?[\]{}()!]/g, "\\$&");
}

export function unescapeGlob(pattern: string): string {
  return pattern.replace(/\\(.)/g, "$1");
}
