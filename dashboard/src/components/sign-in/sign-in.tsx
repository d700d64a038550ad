"use client";

import { useEffect } from "react";
import { ErrorMessage } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { CodeBlock } from "@/components/ui/code";
import { useAction } from "@/hooks/use-action";
import { ownPage } from "@/lib/address";
import { send, signIn } from "@/lib/client";

/** Where the viewer was going, kept while it visits the provider. */
const NEXT = "runmoat.next";

const wanted = () => new URLSearchParams(location.search).get("next");

async function visitProvider() {
  sessionStorage.setItem(NEXT, wanted() ?? "/");
  location.assign((await send<{ url: string }>("POST", "/session/oidc")).url);
}

/** Spends the code that this page was opened with, if any, having first taken it out of the history. */
async function finish() {
  const { hash, search, pathname } = location;
  const called = pathname.endsWith("/callback");
  if (!called && !hash) return;
  const next = ownPage(called ? sessionStorage.getItem(NEXT) : wanted());
  history.replaceState(null, "", called ? "/sign-in" : pathname + search);
  await (called ? signIn("/session/oidc/callback", { search }) : signIn("/session/link", { code: hash.slice(1) }));
  location.replace(next);
  await new Promise(() => undefined); // so that it says "Signing in" until the next page is there
}

export function SignIn({ provider }: { provider?: string }) {
  const { act, pending, error } = useAction();

  useEffect(() => {
    const attempt = () => void act(finish);
    attempt();
    addEventListener("hashchange", attempt);
    return () => removeEventListener("hashchange", attempt);
  }, [act]);

  return (
    <>
      <h1 className="text-lg font-semibold">{pending ? "Signing in…" : "Sign in"}</h1>
      <ErrorMessage error={error} />
      {provider && (
        <Button className="h-9" onClick={() => void act(visitProvider)}>
          <span className="truncate">Continue with {provider}</span>
        </Button>
      )}
      <p className="text-muted-foreground">
        {provider ? "Or, with a database login, make" : "Make"} a one-time link, and open it here. In a shell:
      </p>
      <CodeBlock>{"runmoat sign-in\nrunmoat sign-in --admin"}</CodeBlock>
      <p className="text-muted-foreground">In SQL:</p>
      <CodeBlock>select runmoat.sign_in_link();</CodeBlock>
    </>
  );
}
