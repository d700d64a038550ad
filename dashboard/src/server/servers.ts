import "server-only";
import { readFileSync } from "node:fs";
import type { ConnectionOptions } from "node:tls";
import type { ClientConfig } from "pg";

type Options = Partial<Record<string, string>>;

const file = (path?: string) => (path && path !== "system" ? readFileSync(path) : undefined);

/** The ways to try, in order, for each of libpq's values of sslmode. */
function encryptions(options: Options): (ConnectionOptions | false)[] {
  const mode = options.sslmode ?? "prefer";
  if (mode === "disable") return [false];
  const tls: ConnectionOptions = {
    ca: file(options.sslrootcert),
    cert: file(options.sslcert),
    key: file(options.sslkey),
    rejectUnauthorized: mode.startsWith("verify-") || options.sslrootcert !== undefined,
    ...(mode !== "verify-full" && { checkServerIdentity: () => undefined }),
  };
  return mode === "prefer" ? [tls, false] : mode === "allow" ? [false, tls] : [tls];
}

/** What libpq would try with these options, in its order, as node-postgres wants each. */
export function servers(options: Options): ClientConfig[] {
  const ports = (options.port ?? "").split(",");
  return (options.host ?? options.hostaddr ?? "/var/run/postgresql").split(",").flatMap((host, index) =>
    (host.startsWith("/") ? [false] : encryptions(options)).map((ssl) => ({
      host,
      port: Number(ports[index] ?? ports[0]) || 5432,
      user: options.user,
      password: options.password,
      database: options.dbname,
      options: options.options,
      ssl,
      application_name: "runmoat dashboard",
      connectionTimeoutMillis: 5000,
      keepAlive: true,
    })),
  );
}
