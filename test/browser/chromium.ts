import { chromium } from "playwright-core";
import { findProgram } from "../../src/workspace/shell/process.ts";

/** The one in `CHROMIUM`, or else on the PATH. */
export function launchChromium() {
  const { CHROMIUM, PATH } = process.env;
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const executablePath = CHROMIUM ?? names.map((name) => findProgram(name, { PATH })).find(Boolean);
  if (!executablePath) throw new Error("Install Chromium (apt install chromium), or set CHROMIUM to its path.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
