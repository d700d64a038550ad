import { Bar, BarChart, CartesianGrid, Legend, Line, LineChart, Tooltip, XAxis, YAxis } from "recharts";
import { Panel } from "@/components/ui/card";
import { count, duration } from "@/lib/format";
import { type Tone, statusNames, statuses } from "@/lib/statuses";
import type { Activity } from "@/lib/types";

interface Props {
  points: Activity["points"];
  range: string;
}

const groups: { tone: Tone; name: string; colour: string }[] = [
  { tone: "good", name: "Succeeded", colour: "var(--primary)" },
  { tone: "bad", name: "Failed", colour: "var(--bad)" },
  { tone: "warn", name: "Reached a limit", colour: "var(--warn)" },
  { tone: "quiet", name: "Cancelled", colour: "var(--muted-foreground)" },
];

const periods: Partial<Record<string, string>> = {
  hour: "minute",
  day: "30 minutes",
  week: "3 hours",
  month: "12 hours",
};

const frame = {
  responsive: true,
  className: "h-64 w-full text-xs",
  margin: { top: 20, right: 32, bottom: 8, left: 0 },
};
const axis = { tickLine: false, axisLine: false, tick: { fill: "var(--muted-foreground)" } };

function AxesAndLegend({ range, show }: { range: string; show: (value: number) => string }) {
  const clock: Intl.DateTimeFormatOptions = { hour: "2-digit", minute: "2-digit" };
  const day: Intl.DateTimeFormatOptions = { month: "short", day: "numeric" };
  const tick = range === "month" ? day : range === "week" ? { weekday: "short" as const, ...clock } : clock;
  return (
    <>
      <CartesianGrid vertical={false} stroke="var(--border)" />
      <XAxis
        {...axis}
        dataKey="at"
        minTickGap={48}
        tickFormatter={(at: string) => new Date(at).toLocaleString(undefined, tick)}
      />
      <YAxis {...axis} width={64} allowDecimals={false} tickFormatter={show} />
      <Tooltip
        itemSorter={() => 0}
        isAnimationActive={false}
        cursor={{ fill: "var(--muted)", stroke: "var(--border)" }}
        contentStyle={{ background: "var(--card)", border: "1px solid var(--border)", borderRadius: 8 }}
        labelFormatter={(at) => new Date(at as string).toLocaleString(undefined, { ...day, ...clock })}
        formatter={(value) => show(Number(value))}
      />
      <Legend iconType="circle" iconSize={8} itemSorter={null} />
    </>
  );
}

export function ThroughputChart({ points, range }: Props) {
  const total = (tone: Tone) => (point: Activity["points"][number]) =>
    statusNames.reduce((sum, name) => sum + (statuses[name].tone === tone ? (point.statuses[name] ?? 0) : 0), 0);
  return (
    <Panel
      title="Throughput"
      tools={<span className="pr-2 text-xs text-muted-foreground">executions ended per {periods[range]}</span>}
    >
      <BarChart {...frame} data={points}>
        <AxesAndLegend range={range} show={count} />
        {groups.map(({ tone, name, colour }) => (
          <Bar key={tone} dataKey={total(tone)} name={name} stackId="all" fill={colour} isAnimationActive={false} />
        ))}
      </BarChart>
    </Panel>
  );
}

export function WaitingChart({ points, range }: Props) {
  const line = { strokeWidth: 2, isAnimationActive: false };
  return (
    <Panel
      title="Waiting time"
      tools={<span className="pr-2 text-xs text-muted-foreground">from submitting to starting</span>}
    >
      <LineChart {...frame} data={points}>
        <AxesAndLegend range={range} show={duration} />
        <Line {...line} dataKey="wait_mean_ms" name="Mean" stroke="var(--busy)" dot={{ r: 1.5, fill: "var(--busy)" }} />
        <Line
          {...line}
          dataKey="wait_p95_ms"
          name="95% within"
          stroke="var(--violet)"
          dot={{ r: 1.5, fill: "var(--violet)" }}
        />
      </LineChart>
    </Panel>
  );
}
