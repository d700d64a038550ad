import type { Text } from "@codemirror/state";
import { Decoration, EditorView, WidgetType } from "@codemirror/view";
import { describe, isWarning } from "@/lib/diagnostics";
import type { Diagnostic } from "@/lib/types";

class Finding extends WidgetType {
  constructor(readonly diagnostic: Diagnostic) {
    super();
  }

  toDOM() {
    const note = document.createElement("div");
    const tone = isWarning(this.diagnostic) ? "border-warn bg-warn/10 text-warn" : "border-bad bg-bad/10 text-bad";
    note.className = `border-l-2 px-2 py-1 font-sans text-xs whitespace-pre-wrap ${tone}`;
    note.role = "note";
    note.textContent = describe(this.diagnostic);
    return note;
  }
}

/** Tints each line that has a diagnostic, and writes the message beneath it. */
export function findings(text: Text, diagnostics: Diagnostic[]) {
  const marks = diagnostics.flatMap((diagnostic) => {
    if (!diagnostic.line) return [];
    const line = text.line(Math.min(diagnostic.line, text.lines));
    return [
      Decoration.line({ class: isWarning(diagnostic) ? "cm-warning-line" : "cm-error-line" }).range(line.from),
      Decoration.widget({ widget: new Finding(diagnostic), block: true, side: 1 }).range(line.to),
    ];
  });
  return EditorView.decorations.of(Decoration.set(marks, true));
}
