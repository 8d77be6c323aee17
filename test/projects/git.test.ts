import { prove } from "./prove.ts";
import { smallProject } from "./small-project.ts";

const { files, check } = smallProject;

prove({
  "a submodule": {
    ...smallProject,
    files: { ...files, "test/library.js": 'require("../library/index.js");\n' },
    setUp: `
      git init -q ~/library
      (cd ~/library; echo 'exports.name = "library";' > index.js; git add -A; git commit -qm Start)
      git -c protocol.file.allow=always submodule add ~/library library`,
    untouched: "git submodule status; git -C library status --porcelain",
  },

  // The origin stays in reach, and notes each request.
  "a sparse clone with no blobs": {
    ...smallProject,
    files: { ...files, "assets/large.txt": "This is outside the sparse checkout.\n" },
    setUp: `
      git add -A
      git commit -qm First
      git clone -q --bare . ~/origin
      git -C ~/origin config uploadpack.allowFilter true
      find . -mindepth 1 -delete
      git clone -q --filter=blob:none --sparse file://$HOME/origin .
      git sparse-checkout set test
      git config remote.origin.uploadpack "echo request >> $HOME/requests; git-upload-pack"
      touch ~/requests
      git rev-list --objects --missing=print HEAD | grep '^?'`,
    check: `test ! -e assets && ${check}`,
    untouched: "cat ~/requests; git rev-list --objects --missing=print HEAD",
  },

  // What git stores is no JavaScript, so tests pass only on files that went through the filter.
  "a git filter": {
    ...smallProject,
    files: { ...files, ".gitattributes": "*.js filter=rot13\n", "rot13.sh": "tr a-zA-Z n-za-mN-ZA-M\n" },
    setUp: `
      git config filter.rot13.clean 'sh rot13.sh'
      git config filter.rot13.smudge 'sh rot13.sh'
      git config filter.rot13.required true`,
  },
});
