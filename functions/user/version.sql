create or replace function runmoat.schema_version()
returns int language sql stable security definer set search_path = pg_catalog, pg_temp
return (select max(m.number) from runmoat_private.migrations as m);
comment on function runmoat.schema_version is 'The number of the last migration that was applied.';
