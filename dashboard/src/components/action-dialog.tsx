"use client";

import { type ReactNode, useState } from "react";
import { useAction } from "@/hooks/use-action";
import { ProblemAlert } from "./ui/alert";
import { Button } from "./ui/button";
import { Dialog, DialogClose, DialogContent, DialogTrigger } from "./ui/dialog";

interface FormProps {
  /** The words on the button that does it. */
  verb: string;
  destructive?: boolean;
  action: (form: HTMLFormElement) => Promise<unknown>;
  children?: ReactNode;
}

function ActionForm({ verb, destructive, action, children, onDone }: FormProps & { onDone: () => void }) {
  const { act, pending, problem } = useAction();
  return (
    <form
      className="grid grid-cols-1 gap-4"
      onSubmit={(event) => {
        const form = event.currentTarget;
        event.preventDefault();
        void act(() => action(form).then(onDone));
      }}
    >
      {children}
      <ProblemAlert problem={problem} />
      <footer className="flex justify-end gap-2">
        <DialogClose asChild>
          <Button variant="outline">Go back</Button>
        </DialogClose>
        <Button type="submit" variant={destructive ? "destructive" : "default"} disabled={pending}>
          {verb}
        </Button>
      </footer>
    </form>
  );
}

interface Props extends FormProps {
  trigger: ReactNode;
  title: string;
  description: string;
  className?: string;
}

/** Asks before doing something. It stays open, with the reason, if that fails. */
export function ActionDialog({ trigger, title, description, className, ...form }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <Dialog open={open} onOpenChange={setOpen}>
      <DialogTrigger asChild>{trigger}</DialogTrigger>
      <DialogContent title={title} description={description} className={className}>
        <ActionForm {...form} onDone={() => setOpen(false)} />
      </DialogContent>
    </Dialog>
  );
}
