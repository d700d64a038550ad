-- A request may be a dry run, and its files may have modes and times, or be links or folders.
alter type runmoat_private.request add attribute dry_run jsonb;
alter type runmoat_private.file add attribute attributes jsonb;
