/** The edits that the scripted model works out from the files it reads. They cover the sample, and little else. */

/** Moves the types of each function from its JSDoc comment into its signature. */
export function withTypes(source: string): string {
  return source.replace(/\/\*\*(.*?)\*\/\n(export function \w+)\(.*?\)/gs, (_, comment: string, head: string) => {
    const parameters = [...comment.matchAll(/@param \{(.+)\} (\w+)/g)].map(([, type, name]) => `${name}: ${type}`);
    return `${head}(${parameters.join(", ")}): ${/@returns \{(.+)\}/.exec(comment)?.[1] ?? "void"}`;
  });
}

/** Both sides of a conflict list the same exports, so each line comes from the side that has ported it. */
export function resolved(source: string): string {
  return source.replace(/^<{7}.*?\n(.*?)^={7}\n(.*?)^>{7}.*?\n/gms, (_, ours: string, theirs: string) => {
    const others = theirs.split("\n");
    const lines = ours.split("\n").map((line, index) => (line.includes('.ts"') ? line : others[index]));
    return lines.join("\n");
  });
}
