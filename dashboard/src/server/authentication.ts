import "server-only";
import { Client, type ClientConfig } from "pg";
import type { Options } from "./servers";

const BOUND_SCRAM = "SCRAM-SHA-256-PLUS";

/** Why libpq's channel_binding and require_auth forbid a method, if they do. Methods have require_auth's names. */
function objection(options: Options, method: string, bound: boolean) {
  if (options.channel_binding === "require" && !bound) return "channel_binding=require";
  const listed = options.require_auth?.split(",");
  const allowed = listed?.[0]?.startsWith("!") ? !listed.includes(`!${method}`) : (listed?.includes(method) ?? true);
  return allowed ? undefined : `require_auth=${options.require_auth ?? ""}`;
}

/**
 * A client that keeps to channel_binding and require_auth. node-postgres's own answers whatever a server asks for,
 * even with the plain password. This one hangs up first.
 */
export function clientFor(options: Options) {
  return class extends Client {
    constructor(config?: ClientConfig) {
      super(config);
      const { connection } = this;
      let answered = false;
      const check = (method: string, bound = false) => {
        const setting = objection(options, method, bound);
        if (!setting) return;
        // Messages that have already arrived would still be handled.
        connection.removeAllListeners("readyForQuery");
        connection.stream.destroy();
        connection.emit("error", new Error(`the server's way to authenticate, ${method}, does not meet ${setting}`));
      };
      const onPassword = (method: string) => () => {
        check(method);
        answered = true;
      };
      connection.on("authenticationCleartextPassword", onPassword("password"));
      connection.on("authenticationMD5Password", onPassword("md5"));
      connection.on("authenticationSASL", ({ mechanisms }: { mechanisms: string[] }) => {
        check("scram-sha-256", Boolean(config?.ssl) && mechanisms.includes(BOUND_SCRAM));
      });
      // SCRAM counts only once the server has sent its own proof, which node-postgres checks.
      connection.on("authenticationSASLFinal", () => (answered = true));
      for (const message of ["authenticationOk", "readyForQuery"]) {
        connection.once(message, () => {
          if (!answered) check("none");
        });
      }
    }
  };
}
