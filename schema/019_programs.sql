-- A request may have variables and a limit of CPU time. Evictions of packages are read from their events.
alter type runmoat_private.request add attribute env jsonb, add attribute cpu_timeout interval;
create index evictions on runmoat_private.events (at) where kind = 'package.evicted';
