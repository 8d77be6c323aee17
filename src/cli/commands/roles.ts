import { loadSetup } from "../../config/setup.ts";
import { brief, indent } from "../../core/text.ts";
import { codingTools } from "../../index.ts";
import { type RunFlags, sessionOptions } from "../flags.ts";
import { print, tellWarning } from "../output.ts";

export async function roles(flags: RunFlags): Promise<void> {
  const { roles, diagnostics, warnings } = await loadSetup({ ...sessionOptions(flags), tools: codingTools() });
  warnings.forEach(tellWarning);
  if (flags.json) {
    const found = roles.map(({ name, file = null, description, tools = null }) => ({ name, file, description, tools }));
    print(JSON.stringify({ roles: found, diagnostics }));
    return;
  }
  for (const role of roles) {
    const { name, file = "built in", description, model, runner, permissions, tools, withoutTools } = role;
    print(`${name} (${file})`, "bold");
    const facts = {
      model,
      runner,
      permissions,
      tools: tools ? tools.join(", ").replace(/^\*$/, "all") || "none" : "all but those that delegate",
      without: withoutTools?.join(", "),
      isolation: role.isolation,
      reviewer: role.reviewer,
      servers: Object.keys(role.mcpServers ?? {}).join(", "),
    };
    const lines = Object.entries(facts).flatMap(([label, fact]) => (fact ? [`${label}: ${fact}`] : []));
    print(indent([brief(description, 160), ...lines].join("\n")));
  }
  if (diagnostics.length > 0) print("");
  for (const { file, line, message } of diagnostics) print(`${file}:${line}: ${message}`, "yellow");
}
