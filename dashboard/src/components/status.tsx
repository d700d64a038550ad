import {
  Ban,
  CircleCheck,
  CircleSlash,
  CircleX,
  Clock,
  Hand,
  Hammer,
  LoaderCircle,
  type LucideIcon,
  MemoryStick,
  ScrollText,
  ServerCrash,
  TimerOff,
  UserRound,
} from "lucide-react";
import { cn } from "@/lib/cn";
import { statuses } from "@/lib/statuses";
import type { Status } from "@/lib/types";
import { Badge } from "./ui/badge";

const icons: Record<Status, LucideIcon> = {
  queued: Clock,
  running: LoaderCircle,
  awaiting_approval: Hand,
  succeeded: CircleCheck,
  failed: CircleX,
  compile_error: Hammer,
  timed_out: TimerOff,
  out_of_memory: MemoryStick,
  output_limit: ScrollText,
  needs_human: UserRound,
  cancelled: CircleSlash,
  refused: Ban,
  sandbox_error: ServerCrash,
};

export function StatusIcon({ status, className }: { status: Status; className?: string }) {
  const Icon = icons[status];
  return <Icon className={cn(status === "running" && "motion-safe:animate-spin", className)} />;
}

export function StatusBadge({ status }: { status: Status }) {
  const { label, tone, meaning } = statuses[status];
  return (
    <Badge tone={tone} title={meaning}>
      <StatusIcon status={status} />
      {label}
    </Badge>
  );
}
