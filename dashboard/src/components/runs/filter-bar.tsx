"use client";

import { X } from "lucide-react";
import { useRouter } from "next/navigation";
import { useEffect, useRef } from "react";
import { Button } from "@/components/ui/button";
import { Input, NativeSelect } from "@/components/ui/input";
import { useLanguages } from "@/hooks/use-languages";
import { useViewer } from "@/hooks/use-viewer";
import { address, formValues } from "@/lib/address";
import { FILTERS, type RunFilters } from "@/lib/run-filters";
import { statusNames, statuses, unfinished } from "@/lib/statuses";
import type { Language } from "@/lib/types";

interface ChoiceProps {
  name: string;
  label: string;
  chosen: string | undefined;
  options: [string, string][];
}

function Choice({ name, label, chosen = "", options }: ChoiceProps) {
  return (
    <NativeSelect
      name={name}
      aria-label={label}
      defaultValue={chosen}
      onChange={(event) => event.currentTarget.form?.requestSubmit()}
      className="max-sm:flex-1"
    >
      <option value="">{label}</option>
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
      {chosen && !options.some(([value]) => value === chosen) && <option>{chosen}</option>}
    </NativeSelect>
  );
}

const statusOptions: [string, string][] = [
  [unfinished.join(","), "Unfinished"],
  ...statusNames.map((name): [string, string] => [name, statuses[name].label]),
];

const FORM_ID = "run-filters";

/** Applies whatever is in the fields, including text for which Enter has not been pressed, and returns it. */
export function applyFilters(): RunFilters {
  const form = document.forms.namedItem(FORM_ID);
  if (!form) throw new Error("this page has no filter bar");
  form.requestSubmit();
  return formValues(form, FILTERS);
}

export function FilterBar({ filters, languages }: { filters: RunFilters; languages: Language[] }) {
  const router = useRouter();
  const viewer = useViewer();
  const { titleOf } = useLanguages();
  const form = useRef<HTMLFormElement>(null);
  const applied = useRef(filters);

  // Copies a filter into its field when the URL changes it, as after going back. The other fields are left alone: they
  // may hold text that was typed while the page or its scripts were loading. Remounting them would lose the focus.
  useEffect(() => {
    for (const name of FILTERS) {
      const field = form.current?.querySelector<HTMLInputElement>(`[name=${name}]`);
      if (field && filters[name] !== applied.current[name]) field.value = filters[name] ?? "";
    }
    applied.current = filters;
  }, [filters]);

  function clear() {
    // Text that was never applied now counts as applied, so that its field is emptied too.
    if (form.current) applied.current = formValues(form.current, FILTERS);
    router.push("/runs");
  }

  return (
    <form
      ref={form}
      id={FORM_ID}
      role="search"
      className="flex flex-wrap gap-2"
      onSubmit={(event) => {
        event.preventDefault();
        applied.current = formValues(event.currentTarget, FILTERS);
        router.push(address("/runs", applied.current));
      }}
    >
      <Input
        type="search"
        name="q"
        aria-label="Labels or id"
        placeholder="Labels, as batch=eval-7, or an id"
        defaultValue={filters.q}
        className="sm:w-auto sm:min-w-64 sm:flex-1"
      />
      {viewer.has("runmoat_auditor") && (
        <Input
          name="principal"
          aria-label="Principal"
          placeholder="Principal"
          defaultValue={filters.principal}
          className="sm:w-40"
        />
      )}
      <Choice name="status" label="Status" chosen={filters.status} options={statusOptions} />
      <Choice
        name="language"
        label="Language"
        chosen={filters.language}
        options={languages.map(({ name }) => [name, titleOf(name)])}
      />
      <Choice
        name="kind"
        label="Kind"
        chosen={filters.kind}
        options={[
          ["program", "Program"],
          ["task", "Task"],
          ["session", "Session"],
          ["delegated", "Delegated"],
        ]}
      />
      <button type="submit" hidden />
      {FILTERS.some((name) => filters[name]) && (
        <Button variant="ghost" onClick={clear}>
          <X />
          Clear
        </Button>
      )}
    </form>
  );
}
