import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

export function Empty({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="m-auto flex max-w-lg flex-col items-center gap-2 px-4 py-12 text-center wrap-anywhere">
      <Icon className="mb-1 size-10 rounded-lg bg-muted p-2.5 text-muted-foreground" />
      <p className="font-medium">{title}</p>
      <div className="flex flex-col items-center gap-4 text-muted-foreground">{children}</div>
    </div>
  );
}
