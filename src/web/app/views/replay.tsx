import { useEffect, useState } from "react";
import { useSession } from "../data/session.ts";
import { shortName } from "../parts/frame.tsx";

const FRAME_MS = 60;
/** A replay has at most this many frames, however long the session. */
const FRAMES = 250;

export function Replay() {
  const { headers, moment, seek, isReplay, presence } = useSession();
  const [isPlaying, setPlaying] = useState(false);
  const { count } = moment;
  const event = headers[count - 1];
  const stride = Math.ceil(headers.length / FRAMES);
  useEffect(() => {
    if (!isReplay) setPlaying(false);
    if (!isReplay || !isPlaying) return;
    const timer = setTimeout(() => seek(count + stride), FRAME_MS);
    return () => clearTimeout(timer);
  }, [isPlaying, isReplay, seek, count, stride]);
  const play = () => {
    if (!isReplay) seek(1);
    setPlaying(!isPlaying);
  };
  const isLive = presence !== "closed";
  const what = event ? `${event.type.replaceAll("_", " ")}, ${shortName(event.agent)}` : "";
  return (
    <footer className="replay">
      <button type="button" onClick={play}>
        {isPlaying ? "Pause" : isReplay ? "Play" : "Replay"}
      </button>
      <input
        type="range"
        aria-label="Replay position"
        aria-valuetext={`Event ${count} of ${headers.length}: ${what}`}
        min={1}
        max={headers.length}
        value={count}
        onChange={({ target }) => seek(target.valueAsNumber)}
      />
      <small>
        {count} / {headers.length}
        {isReplay ? ` · ${what}` : " events"}
      </small>
      {isReplay ? (
        <button type="button" onClick={() => seek(Infinity)}>
          {isLive ? "Back to live" : "To the end"}
        </button>
      ) : (
        <span className={`pill ${isLive ? "running" : "off"}`}>
          {presence === "watched" ? "watch only" : isLive ? "live" : "closed"}
        </span>
      )}
    </footer>
  );
}
