import type { ReactNode } from "react";
import { Card } from "./ui/card";

export function Stat({ name, value, children }: { name: string; value: ReactNode; children?: ReactNode }) {
  return (
    <Card aria-label={name} className="grid content-start gap-1 p-4">
      <h2 className="text-xs font-medium text-muted-foreground">{name}</h2>
      <p className="min-h-8 text-2xl font-semibold tracking-tight tabular-nums">{value}</p>
      <p className="text-xs text-muted-foreground">{children}</p>
    </Card>
  );
}
