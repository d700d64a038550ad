import "server-only";

interface Line {
  taken: number;
  waiting: Set<() => void>;
}

/** Next loads this module several times, and every copy must count the same turns. */
const lines = ((globalThis as { runmoatLines?: Map<string, Line> }).runmoatLines ??= new Map<string, Line>());

/**
 * Waits, in order of arrival, until fewer than `most` callers hold a turn of this name. Returns the function that ends
 * the turn, which must be called once; or null, if the turn did not come in time.
 */
export function takeTurn(name: string, most: number, waitMs: number) {
  const line = lines.get(name) ?? { taken: 0, waiting: new Set() };
  lines.set(name, line);
  const end = () => {
    const [next] = line.waiting;
    if (next) next();
    else if (--line.taken === 0) lines.delete(name);
  };
  return new Promise<(() => void) | null>((resolve) => {
    if (line.taken < most) {
      line.taken++;
      resolve(end);
      return;
    }
    const leave = (turn: (() => void) | null) => {
      clearTimeout(timer);
      line.waiting.delete(begin);
      resolve(turn);
    };
    const begin = () => leave(end);
    const timer = setTimeout(() => leave(null), waitMs);
    line.waiting.add(begin);
  });
}
