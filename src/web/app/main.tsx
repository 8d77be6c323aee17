import { createRoot } from "react-dom/client";
import { useRoute } from "./data/route.ts";
import { SessionPage } from "./session-page.tsx";
import { SessionsPage } from "./sessions-page.tsx";

function App() {
  const { session } = useRoute();
  return session ? <SessionPage key={session} id={session} /> : <SessionsPage />;
}

createRoot(document.body).render(<App />);
