/** What is open is in the address, so that reloading and going back work. */
import { useSyncExternalStore } from "react";

export interface Route {
  session?: string;
  view?: string;
  agent?: string;
}

function subscribe(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

function routeOf(hash: string): Route {
  return Object.fromEntries(new URLSearchParams(hash.slice(1)));
}

export function useRoute(): Route {
  return routeOf(useSyncExternalStore(subscribe, () => location.hash));
}

/** Within a session, so it adds no step to the browser's history. */
export function go(change: Route): void {
  const parameters = new URLSearchParams({ ...routeOf(location.hash), ...change });
  location.replace(`#${String(parameters).replaceAll("%2F", "/")}`);
}
