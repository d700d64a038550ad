-- What an execution ran in, which may be more than its policy asked for. Null if it never had a sandbox, or if release
-- 0.1.0 ran it.
alter table runmoat_private.executions
    add column isolation text check (isolation in ('sandbox', 'container', 'gvisor'));
