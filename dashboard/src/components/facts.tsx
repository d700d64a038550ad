import { Fragment } from "react";
import { visible } from "@/lib/format";

/** A list of names and values that identifies what a dialog acts on. Empty values are left out. */
export function Facts({ facts }: { facts: Record<string, string | null | undefined> }) {
  const given = Object.entries(facts).filter(([, value]) => value);
  if (given.length === 0) return null;
  return (
    <dl className="grid grid-cols-[auto_minmax(0,1fr)] gap-x-3 rounded-md bg-muted/70 px-3 py-2 text-xs/5">
      {given.map(([name, value]) => (
        <Fragment key={name}>
          <dt className="text-muted-foreground">{name}</dt>
          <dd className="font-mono wrap-anywhere">{visible(value ?? "")}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
