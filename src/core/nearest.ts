import { distance } from "fastest-levenshtein";

/** No name is longer, and comparing takes time for each character. */
const LONGEST_WORD = 200;

/**
 * Up to `count` candidates that `word` may have meant, best first: those a few typos away, then those that contain
 * it or are part of it. Ignores case. Empty where none is close.
 */
export function nearest(word: string, candidates: Iterable<string>, count = 3): string[] {
  const wanted = word.slice(0, LONGEST_WORD).toLowerCase();
  const typos = Math.max(2, Math.floor(wanted.length / 3));
  return [...candidates]
    .map((candidate) => {
      const name = candidate.toLowerCase();
      return { candidate, edits: distance(wanted, name), overlaps: contains(name, wanted) || contains(wanted, name) };
    })
    .filter(({ edits, overlaps }) => overlaps || (edits <= typos && edits < wanted.length))
    .sort((a, b) => a.edits - b.edits)
    .slice(0, count)
    .map(({ candidate }) => candidate);
}

/** The sentence that suggests the nearest candidate, or else `otherwise`. */
export function didYouMean(word: string, candidates: Iterable<string>, otherwise = ""): string {
  const [guess] = nearest(word, candidates);
  return guess ? `Did you mean ${guess}?` : otherwise;
}

function contains(whole: string, part: string): boolean {
  return part.length >= 3 && whole.includes(part);
}
