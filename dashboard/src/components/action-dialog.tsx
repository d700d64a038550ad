"use client";

import { type ReactNode, useState } from "react";
import { toast } from "sonner";
import { useAction } from "@/hooks/use-action";
import { send } from "@/lib/client";
import type { Changed } from "@/lib/types";
import { ErrorMessage } from "./ui/alert";
import { Button } from "./ui/button";
import { Dialog, DialogClose, DialogContent, DialogTrigger } from "./ui/dialog";

/**
 * Every dialog that does something is one of these. `draw` is called once, when it opens, so its words and its action
 * stay as they were then, whatever a live list or the Back button does to the page behind it.
 */
export function FrozenDialog({ trigger, draw }: { trigger: ReactNode; draw: (close: () => void) => ReactNode }) {
  const [drawn, setDrawn] = useState<{ content: ReactNode }>();

  function open() {
    // A slow action may end after its dialog has been left and opened again, and is not to close the new one.
    const opened: { content: ReactNode } = {
      content: draw(() => setDrawn((present) => (present === opened ? undefined : present))),
    };
    setDrawn(opened);
  }

  return (
    <Dialog open={!!drawn} onOpenChange={(wanted) => (wanted ? open() : setDrawn(undefined))}>
      <DialogTrigger asChild>{trigger}</DialogTrigger>
      {drawn?.content}
    </Dialog>
  );
}

interface FormProps {
  /** The words on the button that does it. */
  verb: string;
  destructive?: boolean;
  disabled?: boolean;
  action: (form: HTMLFormElement) => Promise<unknown>;
  children?: ReactNode;
}

/** A dialog's fields and buttons. It shows the reason if the action fails. */
export function ActionForm({ verb, destructive, disabled, action, children }: FormProps) {
  const { act, pending, error } = useAction();
  return (
    <form
      className="grid grid-cols-1 gap-4"
      onSubmit={(event) => {
        const form = event.currentTarget;
        event.preventDefault();
        void act(() => action(form));
      }}
    >
      {children}
      <ErrorMessage error={error} />
      <footer className="flex justify-end gap-2">
        <DialogClose asChild>
          <Button variant="outline">Go back</Button>
        </DialogClose>
        <Button type="submit" variant={destructive ? "destructive" : "default"} disabled={pending || disabled}>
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
}

/** Asks before doing something, and closes once that is done. */
export function ActionDialog({ trigger, title, description, action, ...form }: Props) {
  return (
    <FrozenDialog
      trigger={trigger}
      draw={(close) => (
        <DialogContent title={title} description={description}>
          <ActionForm {...form} action={(fields) => action(fields).then(close)} />
        </DialogContent>
      )}
    />
  );
}

/**
 * Posts a dialog's change, and says so if somebody else had made it already. `shown` is the state that the change
 * replaces, as the dialog showed it: the database refuses the change if it now has another.
 */
export async function change(path: string, body: object = {}, shown?: string) {
  const query = shown === undefined ? "" : `?if_state=${encodeURIComponent(shown)}`;
  const { changed } = await send<Changed>("POST", path + query, body);
  if (!changed) toast("Nothing was changed: that had been done already.");
}
