-- Output as users read it.

create or replace function runmoat_private.chunk_text(p_data bytea, p_repaired text)
returns text language sql stable
return coalesce(p_repaired, convert_from(p_data, 'UTF8'));

create or replace function runmoat_private.output_text(p_execution_id uuid, p_attempt int)
returns table (stdout text, stderr text) language sql stable as $$
    select coalesce(string_agg(runmoat_private.chunk_text(o.data, o.repaired), '' order by o.number)
                    filter (where o.stream = 'stdout'), ''),
           coalesce(string_agg(runmoat_private.chunk_text(o.data, o.repaired), '' order by o.number)
                    filter (where o.stream = 'stderr'), '')
      from runmoat_private.output as o where o.execution_id = p_execution_id and o.attempt = p_attempt
$$;
