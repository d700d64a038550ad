"use client";

import { ToggleGroup as Primitive } from "radix-ui";
import type { ReactNode } from "react";

interface Props<Value> {
  label: string;
  value: Value;
  options: readonly (readonly [Value, ReactNode])[];
  onChange: (value: Value) => void;
}

/** A row of buttons, of which one is selected. */
export function ToggleGroup<Value extends string>({ label, value, options, onChange }: Props<Value>) {
  return (
    <Primitive.Root
      type="single"
      aria-label={label}
      value={value}
      onValueChange={(chosen) => chosen && onChange(chosen as Value)}
      className="inline-flex shrink-0 rounded-md bg-muted p-0.5 text-xs"
    >
      {options.map(([option, name]) => (
        <Primitive.Item
          key={option}
          value={option}
          className="flex h-6 items-center gap-1.5 rounded-sm px-2 font-medium text-muted-foreground aria-checked:bg-card aria-checked:text-foreground aria-checked:shadow-xs [&_svg]:size-3.5"
        >
          {name}
        </Primitive.Item>
      ))}
    </Primitive.Root>
  );
}
