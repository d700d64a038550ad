import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";

export function Code({ className, ...props }: ComponentProps<"code">) {
  return (
    <code className={cn("rounded bg-muted px-1 py-0.5 font-mono text-xs text-foreground", className)} {...props} />
  );
}

export function CodeBlock({ className, ...props }: ComponentProps<"pre">) {
  return (
    <pre
      className={cn(
        "max-h-96 overflow-auto rounded-md bg-muted/70 px-3 py-2 text-left font-mono text-xs/5 whitespace-pre-wrap",
        "wrap-anywhere text-foreground",
        className,
      )}
      {...props}
    />
  );
}

export function Kbd({ children }: ComponentProps<"kbd">) {
  return <kbd className="rounded border border-current/30 px-1 font-sans text-[11px]/4 opacity-80">{children}</kbd>;
}
