import "server-only";

/** One line of JSON, as the other processes write. Never pass it a request, which may hold source or a secret. */
export function logError(doing: string, error: unknown) {
  const message = `${doing}: ${error instanceof Error ? error.message : String(error)}`.slice(0, 1000);
  console.error(JSON.stringify({ time: new Date().toISOString(), level: "error", process: "dashboard", message }));
}
