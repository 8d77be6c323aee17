/** What `git init`, `git clone` and everyday commands write. None of it names a program or another file. */
const SAFE_KEYS = new RegExp(
  `^(${[
    "core.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|longpaths)",
    "core.(autocrlf|eol|sparsecheckout|sparsecheckoutcone|quotepath|safecrlf|untrackedcache)",
    "extensions.(objectformat|refstorage|worktreeconfig|relativeworktrees)",
    "remote.(url|pushurl|fetch|mirror|tagopt|promisor|partialclonefilter|prune|pushdefault|gh-resolved)",
    "branch.(remote|merge|rebase|pushremote|description|\\w+-merge-base|github-pr-[\\w-]+)",
    "submodule.(url|active|branch|ignore|shallow)",
    "user.(name|email|signingkey)",
    "lfs.(repositoryformatversion|access|locksverify)",
    "(commit|tag).gpgsign|pull.(rebase|ff)|push.(default|autosetupremote)|fetch.prune|merge.(ff|conflictstyle)",
    "(advice|color|rerere).\\w+|(gc|maintenance).auto|index.sparse|init.defaultbranch|rebase.auto(stash|squash)",
  ]
    .join("|")
    .replaceAll(".", "\\.")})$`,
  "i",
);

/**
 * Keeps only the safe settings of a git config file. A line stays only if git can read it in just one way, so dropping
 * its neighbours can't change its meaning. `mayWorkIn` judges `core.worktree`, which a submodule has.
 */
export function safeConfig(text: string, mayWorkIn = (_path: string) => false): string {
  let section = "";
  const isSafe = (line: string) => {
    const [, header] = /^\[([\w-]+)( "[^"\\\0]*")?\]\r?$/.exec(line) ?? [];
    if (header) section = header;
    if (header || /^[ \t]*([#;].*)?\r?$/.test(line)) return true;
    const [, key, value = ""] = /^[ \t]*([\w-]+) *= *([^\\\0]*)$/.exec(line) ?? [];
    if (`${section}.${key}` === "core.worktree") return !/["#;]|\s$|[^\S ]/.test(value) && mayWorkIn(value);
    return key !== undefined && SAFE_KEYS.test(`${section}.${key}`);
  };
  return text.split("\n").filter(isSafe).join("\n");
}
