/** Shows the text of runmoat.explain_policy as a list, with one item for each line. */
export function PolicyText({ text }: { text: string }) {
  return (
    <ul className="grid list-disc content-start gap-1.5 py-4 pr-4 pl-8 wrap-anywhere marker:text-muted-foreground/60">
      {text.split("\n").map((line, index) => (
        <li key={index}>{line}</li>
      ))}
    </ul>
  );
}
