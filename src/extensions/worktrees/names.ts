import { digest } from "../../workspace/git/paths.ts";

/** A name that is safe as a folder and in a ref, and as unique as the original. */
export function idOf(name: string): string {
  return `${slug(name).slice(-40).replace(/^-/, "")}-${digest(name).slice(0, 8)}`;
}

/** Git can't have both `a` and `a/b` as branches, so below the session the name is flat. */
export function freeBranch(name: string, taken: string[]): string {
  const [first = "", ...rest] = name.split("/");
  const wanted = ["covey", slug(first), ...(rest.length > 0 ? [slug(rest.join("-"))] : [])].join("/");
  const ref = `refs/heads/${wanted}/`;
  const collides = taken.some((other) => ref.startsWith(`${other}/`) || other.startsWith(ref));
  if (collides) return `covey-${idOf(name)}`;
  // Two names that differ only in what the slug drops must not share a branch.
  return wanted === `covey/${name}` ? wanted : `${wanted}-${digest(name).slice(0, 6)}`;
}

function slug(text: string): string {
  return text.replace(/\W+/g, "-").replace(/^-|-$/g, "").slice(0, 100) || "agent";
}
