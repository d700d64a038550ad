"use client";

import { Check, Copy } from "lucide-react";
import { useState } from "react";
import { toast } from "sonner";
import { IconButton } from "./ui/button";

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState(false);

  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
    } catch {
      toast.error("The browser does not let this page copy. Select the text instead.");
    }
  }

  return (
    <IconButton label={label} onClick={() => void copy()} onBlur={() => setCopied(false)}>
      {copied ? <Check className="text-good" /> : <Copy />}
    </IconButton>
  );
}
