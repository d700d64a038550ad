import "server-only";
import { DatabaseError, Pool, type QueryResultRow } from "pg";
import { ApiError } from "@/lib/api-error";
import { logError } from "./log";
import { servers } from "./servers";
import { settings } from "./settings";

const CONNECTIONS = 8;
const STATEMENT_MS = 15_000;

/**
 * The database's defaults are its owner's to choose. node-postgres reads only ISO dates, and runmoat's functions rely on
 * seeing the latest rows and on durable commits. These are not start-up parameters, which PgBouncer would refuse.
 */
const SESSION = `
  set statement_timeout = ${STATEMENT_MS};
  set default_transaction_isolation = 'read committed';
  set datestyle = 'ISO, MDY';
  set intervalstyle = postgres;
  set timezone = 'UTC';
  set bytea_output = hex;
  set standard_conforming_strings = on;
  select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'`;

/** Next loads this module once for pages and once for routes, and they are to share one pool. */
const shared = globalThis as { runmoatPool?: Promise<Pool> };

/** A pool on the first server that answers and can be written to. */
async function connect() {
  let failure: unknown;
  for (const server of servers(settings().database)) {
    const pool = new Pool({
      ...server,
      max: CONNECTIONS,
      idleTimeoutMillis: 300_000,
      query_timeout: STATEMENT_MS + 5000,
      // eslint-disable-next-line @typescript-eslint/no-misused-promises -- the pool awaits it; its types do not say so
      onConnect: (client) => client.query(SESSION),
    });
    pool.on("error", (error) => logError("lost an idle connection to the database", error));
    try {
      const { rows } = await pool.query<{ standby: boolean }>("select pg_is_in_recovery() as standby");
      if (!rows[0]?.standby) return pool;
      failure = new Error("the server is a standby");
    } catch (error) {
      failure = error;
    }
    await pool.end();
  }
  throw failure;
}

function abandon(pool: Promise<Pool>) {
  if (shared.runmoatPool !== pool) return;
  delete shared.runmoatPool;
  pool.then((old) => old.end()).catch(() => undefined);
}

/** The rows of one statement. Whatever goes wrong is thrown as an ApiError that a user may be shown. */
export async function query<Row extends QueryResultRow>(text: string, values: unknown[]) {
  const pool = (shared.runmoatPool ??= connect());
  try {
    return (await (await pool).query<Row>(text, values)).rows;
  } catch (cause) {
    const code = cause instanceof DatabaseError ? (cause.code ?? "") : "08000";
    if (code.startsWith("22")) throw new ApiError(400, "the request holds text that cannot be stored");
    if (code === "57014") throw new ApiError(503, "the database took too long to answer", "Narrow the search.");
    logError("a query failed", cause);
    if (!/^(08|28|3D|53|57P|25006)/.test(code)) {
      throw new ApiError(500, "the database failed to answer", "The dashboard's log has the cause.", cause);
    }
    abandon(pool);
    throw new ApiError(503, "the dashboard cannot reach the database", "Check it, and database_url.", cause);
  }
}
