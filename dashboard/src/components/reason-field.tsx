import { formValues } from "@/lib/address";
import { Field, Input } from "./ui/input";

export function ReasonField() {
  return (
    <Field label="Reason, kept in the audit log">
      <Input name="reason" />
    </Field>
  );
}

export const reasonIn = (form: HTMLFormElement) => formValues(form, ["reason"]);
