/** What `git init`, `git clone` and everyday commands write. None of it names a program or another file. */
const PLAIN = new RegExp(
  `^(${[
    "core.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|longpaths)",
    "core.(autocrlf|eol|sparsecheckout|sparsecheckoutcone)",
    "extensions.(objectformat|refstorage|worktreeconfig|relativeworktrees)",
    "remote.(url|pushurl|fetch|mirror|tagopt|promisor|partialclonefilter)",
    "branch.(remote|merge|rebase|vscode-merge-base)",
    "submodule.(url|active)",
    "user.(name|email)",
    "advice.\\w+|commit.gpgsign|gc.auto|index.sparse|init.defaultbranch|lfs.repositoryformatversion|pull.rebase",
  ]
    .join("|")
    .replaceAll(".", "\\.")})$`,
  "i",
);

/**
 * A git config file with only its plain settings. A line stays only if git can read it in just one way, so the result
 * is plain whatever was dropped around it. `mayWorkIn` judges `core.worktree`, which a submodule has.
 */
export function plainConfig(text: string, mayWorkIn = (_path: string) => false): string {
  let section = "";
  const isPlain = (line: string) => {
    const [, header] = /^\[([\w-]+)( "[^"\\\0]*")?\]\r?$/.exec(line) ?? [];
    if (header) section = header;
    if (header || /^[ \t]*([#;].*)?\r?$/.test(line)) return true;
    const [, key, value = ""] = /^[ \t]*([\w-]+) *= *([^\\\0]*)$/.exec(line) ?? [];
    if (`${section}.${key}` === "core.worktree") return !/["#;]|\s$|[^\S ]/.test(value) && mayWorkIn(value);
    return key !== undefined && PLAIN.test(`${section}.${key}`);
  };
  return text.split("\n").filter(isPlain).join("\n");
}
