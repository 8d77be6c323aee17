/** The terminal, through Ink: frames go out, and keys come in. */
import { Box, render, type SuspendTerminal, Text, useApp, useCursor, useInput, usePaste } from "ink";
import { createElement } from "react";
import { Refusal } from "../client/state.ts";
import { type Press, pressesOf, turnsOf } from "./keys.ts";

export interface Size {
  width: number;
  height: number;
}

export interface Frame {
  rows: string[];
  cursor?: { x: number; y: number };
}

export interface Scene {
  frame(size: Size): Frame;
  press(press: Press): void;
  /** The terminal has gone, or the process was asked to end. */
  hangUp(): void;
}

export interface Screen extends Disposable {
  /** Asks for a frame. However often it is called, it draws ten a second at most; only a key draws at once. */
  refresh(): void;
  /** Returns whether the mouse is now captured. While it is, its wheel scrolls, and selecting text needs Shift. */
  toggleMouse(): boolean;
}

const FRAME_MS = 100;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];
const mouse = (isCaught: boolean) => (isCaught ? "\x1b[?1000h\x1b[?1006h" : "\x1b[?1006l\x1b[?1000l");

export function checkTerminal(): void {
  if (process.stdin.isTTY && process.stdout.isTTY) return;
  throw new Refusal('This needs a terminal. In a script or a pipe, use `covey run "PROMPT"`.');
}

interface ViewProps {
  frame: Frame;
  onPress(presses: Press[]): void;
  onPause(release: SuspendTerminal): void;
}

function View({ frame, onPress, onPause }: ViewProps) {
  const { suspendTerminal } = useApp();
  useInput((input, key) => {
    const presses = pressesOf(input, key);
    onPress(presses);
    if (presses.some(({ key }) => key === "ctrl-z")) onPause(suspendTerminal);
  });
  usePaste((text) => onPress([{ text }]));
  useCursor().setCursorPosition(frame.cursor);
  const rows = frame.rows.map((row, key) => createElement(Text, { key, wrap: "truncate" }, row || " "));
  return createElement(Box, { flexDirection: "column" }, rows);
}

export function openScreen(scene: Scene): Screen {
  const { stdin, stdout } = process;
  let timer: NodeJS.Timeout | undefined;
  let soon: NodeJS.Immediate | undefined;
  let isOpen = true;
  let hasMouse = true;

  const view = () => {
    const frame = scene.frame({ width: stdout.columns || 80, height: stdout.rows || 24 });
    return createElement(View, { frame, onPress, onPause });
  };
  const draw = () => {
    clearTimeout(timer);
    clearImmediate(soon);
    [timer, soon] = [undefined, undefined];
    if (isOpen) ink.rerender(view());
  };
  const onPress = (presses: Press[]) => {
    for (const press of presses) scene.press(press);
    // All keys of one read share a frame.
    if (presses.length > 0) soon ??= setImmediate(draw);
  };
  // In raw mode Ctrl-Z is only a key, so this does the terminal's part: it stops the whole job until the shell goes on.
  const onPause = (release: SuspendTerminal) =>
    release(() => {
      stdout.write(`${mouse(false)}Covey is paused. \`fg\` goes on.\n`);
      process.kill(0, "SIGTSTP");
      stdout.write(mouse(hasMouse));
    }).then(draw, scene.hangUp);
  // Ink drops mouse reports.
  const onData = (data: Buffer | string) => onPress(turnsOf(String(data)));
  const close = () => {
    if (!isOpen) return;
    isOpen = false;
    stdin.off("data", onData);
    stdout.off("resize", draw).write(mouse(false));
    process.off("uncaughtExceptionMonitor", close);
    for (const signal of SIGNALS) process.off(signal, scene.hangUp);
    ink.unmount();
  };

  const ink = render(createElement(View, { frame: { rows: [] }, onPress, onPause }), {
    interactive: true,
    alternateScreen: true,
    incrementalRendering: true,
    exitOnCtrlC: false,
    maxFps: 1000,
    kittyKeyboard: { mode: "auto" },
  });
  stdin.on("data", onData).on("error", scene.hangUp);
  stdout.on("resize", draw).write(`\x1b[H${mouse(true)}`);
  // A crash's message must reach the normal screen, since the alternate one is discarded.
  process.on("uncaughtExceptionMonitor", close);
  for (const signal of SIGNALS) process.on(signal, scene.hangUp);
  setImmediate(draw);

  return {
    refresh() {
      timer ??= setTimeout(draw, FRAME_MS);
    },
    toggleMouse() {
      hasMouse = !hasMouse;
      stdout.write(mouse(hasMouse));
      return hasMouse;
    },
    [Symbol.dispose]: close,
  };
}
