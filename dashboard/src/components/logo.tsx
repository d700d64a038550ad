export function Logo() {
  return (
    <span className="flex items-center gap-2 text-base font-semibold tracking-tight">
      <svg viewBox="0 0 24 24" className="size-5.5 text-primary" aria-hidden>
        <rect x="2" y="2" width="20" height="20" rx="6.5" fill="none" stroke="currentColor" strokeWidth="2.5" />
        <path d="M9.5 7.8v8.4l7-4.2z" fill="currentColor" />
      </svg>
      runmoat
    </span>
  );
}
