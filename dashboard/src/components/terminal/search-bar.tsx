import { ChevronDown, ChevronUp, ListFilter } from "lucide-react";
import { useEffect, useState } from "react";
import { IconButton } from "@/components/ui/button";
import { Input } from "@/components/ui/input";
import { useStore } from "@/hooks/use-store";
import type { Screen, View } from "./screen";

const TYPING_MS = 200;
const HIGHLIGHTED = 1000;

function MatchCount({ screen }: { screen: Screen }) {
  const { resultIndex, resultCount } = useStore(screen.matches);
  const total = resultCount >= HIGHLIGHTED ? `${HIGHLIGHTED}+` : resultCount;
  return resultCount === 0 ? "No match" : resultIndex < 0 ? total : `${resultIndex + 1} of ${total}`;
}

export function SearchBar({ screen, stream }: { screen: Screen; stream: View["stream"] }) {
  const [text, setText] = useState("");
  const [filtering, setFiltering] = useState(false);

  useEffect(() => {
    function apply() {
      screen.show({ stream, containing: filtering ? text : "" });
      screen.find(filtering ? "" : text, "incremental");
    }
    const timer = setTimeout(apply, text ? TYPING_MS : 0);
    return () => clearTimeout(timer);
  }, [screen, stream, text, filtering]);

  const finding = text !== "" && !filtering;
  return (
    <div className="flex shrink-0 items-center gap-0.5 border-t px-2 py-1">
      <Input
        type="search"
        aria-label="Search the output"
        placeholder="Search the output"
        className="h-7 border-0 px-2"
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={(event) =>
          event.key === "Enter" && finding && screen.find(text, event.shiftKey ? "previous" : "next")
        }
      />
      <span aria-live="polite" className="px-1 text-xs whitespace-nowrap text-muted-foreground tabular-nums">
        {finding && <MatchCount screen={screen} />}
      </span>
      <IconButton label="Previous match" disabled={!finding} onClick={() => screen.find(text, "previous")}>
        <ChevronUp />
      </IconButton>
      <IconButton label="Next match" disabled={!finding} onClick={() => screen.find(text, "next")}>
        <ChevronDown />
      </IconButton>
      <IconButton label="Only matching lines" aria-pressed={filtering} onClick={() => setFiltering(!filtering)}>
        <ListFilter />
      </IconButton>
    </div>
  );
}
