-- What a program showed: values, tables and images. A row's field is its display's number, a space and its media type.

create or replace view runmoat_private.displays as
select e.id as execution_id, c.number as place, split_part(c.field, ' ', 1)::int as number,
       split_part(c.field, ' ', 2) collate "default" as media_type, c.bytes as data
  from runmoat_private.executions as e,
       lateral (select * from runmoat_private.content as l
                 where (l.run_id, l.execution, l.part, l.kind) = (e.run_id, e.number, e.attempt, 'displays')
                offset 0) as c;

create or replace function runmoat_private.store_displays(
    p_attempt runmoat_private.attempts, p_displays jsonb, p_blob bytea)
returns void language plpgsql as $$
begin
    insert into runmoat_private.content (run_id, execution, part, number, kind, field, bytes)
    select p_attempt.run_id, p_attempt.execution, p_attempt.number, d.place, 'displays',
           (d.form ->> 'number') || ' ' || (d.form ->> 'media_type'), runmoat_private.slice(p_blob, d.form -> 'data')
      from jsonb_array_elements(p_displays) with ordinality as d (form, place);
end;
$$;

create or replace function runmoat.displays(run_id uuid)
returns table (number int, media_type text, data bytea)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_execution_id constant uuid := (runmoat_private.find_run(run_id)).execution_id;
begin
    return query select d.number, d.media_type, d.data from runmoat_private.displays as d
                  where d.execution_id = v_execution_id order by d.place;
end;
$$;
comment on function runmoat.displays is 'What a run showed. Rows with one number are forms of one thing.';
