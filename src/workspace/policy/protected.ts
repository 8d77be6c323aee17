/**
 * Workspace-relative paths whose content runs commands or widens permissions later on.
 * Outside `full` mode, agents can't change them unasked, in any letter case.
 */
export const PROTECTED_PATHS: readonly string[] = [
  ".covey",
  ".mcp.json",
  ".claude",
  ".codex",
  ".opencode",
  ".git/hooks",
  ".git/config",
  ".husky",
  ".githooks",
];
