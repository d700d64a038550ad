import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";
import type { Tone } from "@/lib/statuses";

export const tones: Record<Tone, string> = {
  good: "bg-good/10 text-good",
  bad: "bg-bad/10 text-bad",
  warn: "bg-warn/10 text-warn",
  busy: "bg-busy/10 text-busy",
  quiet: "bg-muted text-muted-foreground",
};

export function Badge({ tone = "quiet", className, ...props }: ComponentProps<"span"> & { tone?: Tone }) {
  return (
    <span
      className={cn(
        "inline-flex shrink-0 items-center gap-1 rounded-md px-1.5 py-0.5 text-xs font-medium whitespace-nowrap",
        "align-middle [&_svg]:size-3.5",
        tones[tone],
        className,
      )}
      {...props}
    />
  );
}
