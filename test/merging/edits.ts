/** The kinds of edit. Each has a marker of its own, and a way to count how often a tree has it. */

const marked = ({ markers }, marker) => markers.filter((each) => each === marker).length;

export const EDITS = {
  // All append to one file, so they conflict.
  line: { command: (marker) => `echo ${marker} >> shared.txt`, path: () => "shared.txt", count: marked },
  file: {
    command: (marker) => `echo ${marker} >> files/${marker}`,
    path: (marker) => `files/${marker}`,
    count: marked,
  },
  delete: {
    command: (marker) => `rm old/${marker}`,
    path: (marker) => `old/${marker}`,
    count: ({ modes }, marker) => Number(!modes.has(`old/${marker}`)),
  },
  rename: {
    command: (marker) => `mkdir -p moved && mv old/${marker} moved/`,
    path: (marker) => `moved/${marker}`,
    // Half of a rename counts as a half.
    count: ({ modes }, marker) => (modes.has(`moved/${marker}`) + !modes.has(`old/${marker}`)) / 2,
  },
  chmod: {
    command: (marker) => `chmod +x old/${marker}`,
    path: (marker) => `old/${marker}`,
    count: ({ modes }, marker) => Number(modes.get(`old/${marker}`) === "100755"),
  },
};

export const countOf = (tree, { kind, marker }) => EDITS[kind].count(tree, marker);
export const isText = ({ kind }) => EDITS[kind].count === marked;
