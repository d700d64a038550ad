import { cn } from "@/lib/cn";

export function Meter({
  label,
  value,
  max,
  alarming,
}: {
  label: string;
  value: number;
  max: number;
  alarming?: boolean;
}) {
  return (
    <div
      role="meter"
      aria-label={label}
      aria-valuenow={Math.min(value, max)}
      aria-valuemax={max}
      className="h-1.5 overflow-hidden rounded-full bg-muted"
    >
      <div
        className={cn("h-full rounded-full", alarming ? "bg-bad" : "bg-primary", value > 0 && "min-w-1.5")}
        style={{ width: `${Math.min(100, (100 * value) / Math.max(max, 1))}%` }}
      />
    </div>
  );
}
