import "server-only";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { isIP } from "node:net";
import { join } from "node:path";
import type { ConnectionOptions, SecureVersion } from "node:tls";
import type { ClientConfig } from "pg";

/** libpq's options, by its own names. */
export type Options = Partial<Record<string, string>>;

const CONNECT_SECONDS = 5;
const SOCKET_FOLDER = "/var/run/postgresql";

const file = (path?: string) => (path && existsSync(path) ? readFileSync(path) : undefined);

/** libpq takes "tlsv1.3" in any letter case. */
const version = (name?: string) => name?.replace(/^tlsv/i, "TLSv") as SecureVersion | undefined;

function sslMode({ sslmode = "prefer", sslrootcert }: Options) {
  return sslrootcert === "system" ? "verify-full" : sslmode;
}

/** As in libpq, the server is verified whenever the file of authorities exists, and verify-* needs that file. */
function authorities(options: Options) {
  const path = options.sslrootcert === "system" ? process.env.RUNMOAT_SYSTEM_AUTHORITIES : options.sslrootcert;
  const found = file(path);
  if (!found && sslMode(options).startsWith("verify-")) {
    throw new Error(`cannot read ${path ?? "sslrootcert"}, which sslmode=${sslMode(options)} needs`);
  }
  return found;
}

function revocationLists({ sslcrl, sslcrldir }: Options) {
  const names = sslcrldir ? readdirSync(sslcrldir).filter((name) => /\.r\d+$/.test(name)) : [];
  const paths = [...(sslcrl ? [sslcrl] : []), ...names.map((name) => join(sslcrldir ?? "", name))];
  // Node.js reads only the first list of each text.
  return paths.flatMap(
    (path) =>
      file(path)
        ?.toString()
        .match(/-----BEGIN X509 CRL[^]+?END X509 CRL-----/g) ?? [],
  );
}

/** The ways to try, in order, for each of libpq's values of sslmode. */
function encryptions(options: Options, host: string): (ConnectionOptions | false)[] {
  const mode = sslMode(options);
  if (mode === "disable") return [false];
  const ca = authorities(options);
  const cert = options.sslcertmode === "disable" ? undefined : file(options.sslcert);
  const tls: ConnectionOptions = {
    ca,
    crl: revocationLists(options),
    cert,
    key: cert && file(options.sslkey),
    passphrase: options.sslpassword,
    minVersion: version(options.ssl_min_protocol_version),
    maxVersion: version(options.ssl_max_protocol_version),
    rejectUnauthorized: ca !== undefined,
    // With hostaddr, the certificate must still be that of the host's name.
    host,
    ...(!isIP(host) && { servername: host }),
    ...(mode !== "verify-full" && { checkServerIdentity: () => undefined }),
  };
  return mode === "prefer" ? [tls, false] : mode === "allow" ? [false, tls] : [tls];
}

/** A demand that node-postgres cannot meet stops the dashboard, which would otherwise connect without it. */
function refuseUnsupported(options: Options) {
  if (options.gssencmode === "require") throw new Error("the dashboard does not support gssencmode=require");
  if (options.requirepeer) throw new Error("the dashboard does not support requirepeer");
}

/** What libpq would try with these options, in its order, as node-postgres wants each. */
export function servers(options: Options): ClientConfig[] {
  refuseUnsupported(options);
  const [hosts = [], addresses = [], ports = []] = [options.host, options.hostaddr, options.port].map(
    (list) => list?.split(",") ?? [],
  );
  return Array.from({ length: Math.max(hosts.length, addresses.length, 1) }).flatMap((_, index) => {
    const address = addresses[index] || hosts[index] || SOCKET_FOLDER;
    return (address.startsWith("/") ? [false] : encryptions(options, hosts[index] || address)).map((ssl) => ({
      host: address,
      port: Number(ports[index] ?? ports[0]) || 5432,
      user: options.user,
      password: options.password,
      database: options.dbname,
      options: options.options,
      ssl,
      ...(ssl && options.sslnegotiation === "direct" && { sslnegotiation: "direct" as const }),
      enableChannelBinding: options.channel_binding !== "disable",
      application_name: options.application_name ?? "runmoat dashboard",
      connectionTimeoutMillis: 1000 * Math.max(Number(options.connect_timeout) || 0, CONNECT_SECONDS),
      keepAlive: true,
    }));
  });
}
