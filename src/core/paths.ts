export const ROOT = "/root";

/** The program or person outside the tree. It sends mail and gets results like an agent. */
export const HOST = "user";

/** The owner of reviewers and supervisors. Covey itself reads their results. */
export const JUDGE = "runtime";

/** Who can send mail or get a result: an agent's path, `user` for the host, or the id of a task that runs agents. */
export type Address = string;

const LONGEST_NAME = 48;

export function parentOf(path: string): string | undefined {
  return path === ROOT ? undefined : path.slice(0, path.lastIndexOf("/"));
}

export function depthOf(path: string): number {
  return path.split("/").length - 2;
}

export function isWithin(path: string, ancestor: string): boolean {
  return path === ancestor || path.startsWith(`${ancestor}/`);
}

/** Makes a requested name safe for a path, a branch and a terminal. The result may be empty. */
export function cleanName(name: string): string {
  const last = name.replace(/^\/root\/(.*\/)?/, "");
  return last
    .replace(/[^\p{L}\p{N}_-]+/gu, "_")
    .replace(/^[_-]+|_+$/g, "")
    .slice(0, LONGEST_NAME)
    .toWellFormed();
}
