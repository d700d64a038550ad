import { Search } from "lucide-react";
import Form from "next/form";
import Link from "next/link";
import { Button } from "@/components/ui/button";
import { Card } from "@/components/ui/card";
import { Field, Input } from "@/components/ui/input";
import { type AuditFilters, textFilters } from "./filters";

export function AuditSearch({ filters }: { filters: AuditFilters }) {
  return (
    <Card>
      <Form
        action="/audit"
        prefetch={false}
        role="search"
        className="grid grid-cols-2 items-end gap-3 p-4 lg:grid-cols-4 xl:grid-cols-6"
      >
        {textFilters.map(([name, label, example], index) => (
          <Field key={name} label={label}>
            <Input type={index ? "text" : "search"} name={name} placeholder={example} defaultValue={filters[name]} />
          </Field>
        ))}
        <Field label="Since (UTC)">
          <Input type="datetime-local" name="since" defaultValue={filters.since} />
        </Field>
        <Field label="Until (UTC)">
          <Input type="datetime-local" name="until" defaultValue={filters.until} />
        </Field>
        <div className="col-span-2 flex justify-end gap-2">
          {Object.keys(filters).length > 0 && (
            <Button asChild variant="ghost">
              <Link href="/audit" prefetch={false}>
                Clear
              </Link>
            </Button>
          )}
          <Button type="submit">
            <Search />
            Search
          </Button>
        </div>
      </Form>
    </Card>
  );
}
