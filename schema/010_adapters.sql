-- What Piston's and Judge0's APIs report, and runmoat's own had no need of.

-- Of each language in the worker's image.
alter table runmoat_private.workers add versions jsonb not null default '{}';
create index on runmoat_private.workers (started_at);

-- How much of the start of stderr is the compiler's; null for none.
alter table runmoat_private.executions add compiler_bytes int;
