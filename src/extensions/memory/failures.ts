/** The commands that failed for one agent, and what it did until they worked. */
import { someOf } from "../../core/text.ts";
import type { CommandLine } from "./commands.ts";
import type { Finding } from "./facts.ts";

const MOST_OPEN = 20;

interface Failure {
  line: string;
  error: string;
  /** The set-up commands that ran since. Others don't count: a linter that ran in between fixed nothing. */
  ran: Set<string>;
  changed: Set<string>;
}

export class Failures {
  readonly #open = new Map<string, Failure>();

  changed(path: string): void {
    for (const { changed } of this.#open.values()) changed.add(`\`${path}\``);
  }

  /** A new error after a step of set-up shows that the one before was fixed. */
  failed({ line }: CommandLine, error: string): Finding[] {
    const earlier = this.#open.get(line);
    const fixes = earlier?.ran.size && kindOf(earlier.error) !== kindOf(error) ? fixOf(earlier, line) : [];
    this.#open.delete(line);
    this.#open.set(line, { line, error, ran: new Set(), changed: new Set() });
    for (const oldest of [...this.#open.keys()].slice(0, -MOST_OPEN)) this.#open.delete(oldest);
    return fixes;
  }

  /**
   * A failure is fixed if its command now works, alone or after a prefix. Added arguments don't count, since they may
   * only skip what fails.
   */
  worked({ line, setsUp }: CommandLine): Finding[] {
    return [...this.#open.values()].flatMap((failure) => {
      const [, cd = "", bare] = /^(cd \S+ && )?(.*)$/.exec(failure.line) ?? [];
      if (line === failure.line || (line.startsWith(cd) && line.endsWith(` ${bare}`) && (cd || !/^cd /.test(line)))) {
        this.#open.delete(failure.line);
        return fixOf(failure, line);
      }
      if (setsUp) failure.ran.add(`\`${line}\``);
      return [];
    });
  }
}

function fixOf({ line, error, ran, changed }: Failure, worked: string): Finding[] {
  const steps = [
    ran.size > 0 && `running ${[...ran].slice(-2).join(", then ")}`,
    changed.size > 0 && `changing ${someOf([...changed], 3)}`,
    worked !== line && `using \`${worked}\``,
  ].filter(Boolean);
  if (steps.length === 0) return [];
  // A bug that an edit fixed is seldom met again. A step of set-up is.
  const weight = changed.size > 0 ? 0.5 : 2;
  const text = `\`${line}\` failed with "${error}". Fixed by ${steps.join(" and ")}.`;
  return [{ topic: "fixes", key: kindOf(error), text, weight }];
}

function kindOf(error: string): string {
  return error.replace(/\d+/g, "0");
}
