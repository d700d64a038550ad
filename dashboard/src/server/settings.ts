import "server-only";
import { ApiError } from "@/lib/api-error";
import { type Rule, parseRules } from "./admission";

export interface OidcSettings {
  issuer: URL;
  clientId: string;
  clientSecret: string | undefined;
  admit: Rule[];
}

interface Settings {
  url: string;
  socketUrl: string;
  /** libpq's options, by its own names. */
  database: Partial<Record<string, string>>;
  oidc: OidcSettings | null;
}

const text = (name: string) => process.env[`RUNMOAT_${name.toUpperCase()}`] || undefined;

function address(name: string) {
  const value = text(name) ?? "";
  if (!/^https?:\/\//.test(value) || !URL.canParse(value)) {
    throw new ApiError(500, `${name} is not an http or https URL`, "docs/dashboard.md lists the settings.");
  }
  return new URL(value);
}

function readOidc(): OidcSettings | null {
  if (!text("oidc_issuer")) return null;
  const issuer = address("oidc_issuer");
  const clientId = text("oidc_client_id");
  if (!clientId) throw new ApiError(500, "oidc_issuer is set, but oidc_client_id is not", "Your provider issues it.");
  if (issuer.protocol !== "https:" && !["127.0.0.1", "[::1]", "localhost"].includes(issuer.hostname)) {
    throw new ApiError(500, "oidc_issuer must be an https URL", "Only a provider on loopback may use http.");
  }
  return { issuer, clientId, clientSecret: text("oidc_client_secret"), admit: parseRules(text("oidc_admit") ?? "") };
}

function read(): Settings {
  const url = address("dashboard_url");
  if (url.href !== `${url.origin}/`) {
    throw new ApiError(500, "dashboard_url may have no path", "Give the dashboard a host name or a port of its own.");
  }
  return {
    url: url.origin,
    socketUrl: address("bridge_url").href.replace(/^http/, "ws").replace(/\/$/, ""),
    database: JSON.parse(text("database") ?? "{}") as Settings["database"],
    oidc: readOidc(),
  };
}

let known: Settings | undefined;

/** What worker/cli/stack/dashboard_environment.c has passed on. */
export function settings() {
  return (known ??= read());
}
