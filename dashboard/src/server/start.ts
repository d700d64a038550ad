import "server-only";
import { toApiError } from "@/lib/api-error";
import { query } from "./database";
import { gate } from "./gate";
import { settings } from "./settings";

/** Checks the settings, tells the database where sign-in links should lead, and gives main.js the gate. */
export async function start() {
  try {
    await query("start", "select runmoat_dashboard.announce($1)", [settings().url]);
    Object.assign(globalThis, { runmoatGate: gate });
  } catch (error) {
    const { message, hint, cause } = toApiError(error);
    console.error(`runmoat: ${message}${cause instanceof Error ? `: ${cause.message}` : ""}`);
    console.error(`hint: ${hint ?? "The login in database_url needs the role runmoat_dashboard."}`);
    process.exit(1);
  }
}
