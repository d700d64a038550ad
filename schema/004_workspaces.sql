-- Packages and diagnostics.

-- What the worker installed for an execution: name, version and hash of each package, dependencies included.
alter table runmoat_private.executions add installed jsonb;

create type runmoat_private.diagnostic as (tool text, kind text, file text, line int, message text);
