import { type ReactNode, useEffect } from "react";
import { Alert } from "@/components/ui/alert";
import { useStore } from "@/hooks/use-store";
import { useViewer } from "@/hooks/use-viewer";
import { accountChanged, watchAccount } from "@/lib/client";
import { sentence, visible } from "@/lib/format";
import { interruptions } from "@/lib/interruptions";

function Reload({ children }: { children: ReactNode }) {
  return (
    <button className="underline" onClick={() => location.reload()}>
      {children}
    </button>
  );
}

function Banner({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="sticky top-0 z-30 border-b bg-card">
      <Alert tone="warn" className="rounded-none md:px-5">
        <strong className="font-semibold">{title}</strong> {children}
      </Alert>
    </div>
  );
}

/** Says, above every page, why what it shows may be out of date. */
export function PageWarning() {
  const viewer = useViewer();
  const changed = useStore(accountChanged);
  const [error] = useStore(interruptions).values();
  useEffect(() => watchAccount(), []);

  if (changed) {
    return (
      <Banner title="This browser has signed in as another account.">
        This page was opened as {visible(viewer.name)}, and can no longer read or change anything.{" "}
        <Reload>Reload it as the other account</Reload>
      </Banner>
    );
  }
  if (!error) return null;
  return (
    <Banner title="Live updates have stopped.">
      {error.status === 401 ? (
        <>
          Your sign-in has ended. <Reload>Sign in again</Reload>
        </>
      ) : (
        `${sentence(error.message)} ${error.hint ?? ""}`
      )}
    </Banner>
  );
}
