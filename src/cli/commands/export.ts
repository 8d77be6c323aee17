import { findSession } from "../../session/stored.ts";
import { printEach } from "../output.ts";

export async function exportSession(name: string): Promise<void> {
  using journal = findSession(name).read();
  await printEach(journal.events(), JSON.stringify);
}
