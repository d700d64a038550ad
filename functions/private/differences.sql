-- A run's changes as people read them: which are moves, what else changed besides the bytes, and which need no mention.

-- "LF", "CRLF" or "mixed". Null for bytes that are not text, or have no line's end.
create or replace function runmoat_private.line_endings(p_bytes bytea)
returns text language sql immutable
return case when position(decode('0a', 'hex') in p_bytes) = 0 or position(decode('00', 'hex') in p_bytes) > 0 then null
            when position(decode('0d0a', 'hex') in p_bytes) = 0 then 'LF'
            when encode(p_bytes, 'escape') ~ '(?:^|[^\r])\n' then 'mixed'
            when p_bytes is not null then 'CRLF' end;

-- Each change of an execution, with the file that had its path before. "was" and "now" are attributes, and are null for
-- a side on which the path does not exist. A folder that was made only to hold the job's files has no row in the job.
create or replace function runmoat_private.changes_with_inputs(p_execution runmoat_private.executions)
returns table (path text, change text, before bytea, after bytea, was_executable boolean, executable boolean,
               reason text, reason_code text, was jsonb, now jsonb) language plpgsql stable as $$
declare
    v_inputs constant jsonb := runmoat_private.input_places(p_execution);
begin
    return query
    select c.path collate "default", c.change,
           case when i.attributes ->> 'type' is distinct from 'folder' and i.attributes -> 'size' is null
                then i.bytes end,
           case when c.attributes ->> 'type' is distinct from 'folder' then c.content end,
           i.executable, c.executable, c.reason, c.reason_code,
           case when i.attributes is not null then i.attributes
                when c.change in ('modified', 'deleted') then '{"type": "folder"}' end,
           case when c.change in ('added', 'modified') then coalesce(c.attributes, '{}') end
      from runmoat_private.changes_of(p_execution) as c
      left join runmoat_private.input_at(p_execution, case when c.change <> 'added' then v_inputs -> c.path end) as i
             on true;
end;
$$;

-- An object from each path that something was moved to, to the path that it came from. A move is known by its inode,
-- or else by the same bytes having been deleted in one place and added in another.
create or replace function runmoat_private.find_moves(p_execution runmoat_private.executions)
returns jsonb language plpgsql stable as $$
declare
    v_origins constant jsonb := (select jsonb_object_agg(c.path, c.attributes -> 'origin')
                                   from runmoat_private.changes_of(p_execution) as c);
    v_moves jsonb;
    v_sources jsonb;
begin
    select coalesce(jsonb_object_agg(m.path, m.origin), '{}'), coalesce(jsonb_object_agg(m.origin, true), '{}')
      into v_moves, v_sources
      from (select min(o.key collate "C"), o.value from jsonb_each_text(v_origins) as o
             where v_origins ? o.value and v_origins ->> o.value is distinct from o.value
             group by o.value) as m (path, origin);
    return v_moves || coalesce((
        select jsonb_object_agg(p.path, p.origin)
          from (select array_agg(c.path order by c.path) filter (where c.change = 'added'),
                       array_agg(c.path order by c.path) filter (where c.change = 'deleted')
                  from runmoat_private.changes_with_inputs(p_execution) as c
                 where (c.change = 'added' and not v_moves ? c.path and c.after <> '')
                    or (c.change = 'deleted' and not v_sources ? c.path and c.before <> '')
                 group by sha256(coalesce(c.after, c.before)), runmoat_private.file_type(coalesce(c.now, c.was))
               ) as same (added, deleted), unnest(same.added, same.deleted) as p (path, origin)
         where p.path is not null and p.origin is not null), '{}');
end;
$$;

-- Short phrases for what changed besides the bytes. The first two arguments are of what it is compared with: its old
-- self, wherever that was. Both are null for something new.
create or replace function runmoat_private.describe_change(
    p_was jsonb, p_before bytea, p_now jsonb, p_after bytea, p_old_mode text, p_mode text, p_path text)
returns text[] language sql stable
return array_remove(array[
    case when p_was ? 'left_out' then 'left out of the copy' end,
    case runmoat_private.file_type(coalesce(p_now, p_was))
        when 'link' then 'link to ' || runmoat_private.readable(coalesce(p_after, p_before))
        when 'folder' then 'folder' end,
    case when p_was is not null and p_now is not null
          and runmoat_private.file_type(p_was) <> runmoat_private.file_type(p_now)
         then 'was a ' || runmoat_private.file_type(p_was) end,
    case when p_now ->> 'hard_link' <> p_path and p_now ->> 'origin' is distinct from p_path
             then 'hard link to ' || (p_now ->> 'hard_link')
         when p_now ? 'hard_link' and p_now ->> 'origin' <> p_path then 'hard link to ' || (p_now ->> 'origin') end,
    case when p_mode <> p_old_mode
         then concat('mode ', case when p_was is not null then p_old_mode || ' to ' end, p_mode) end,
    case when p_before <> p_after and runmoat_private.line_endings(p_before) <> runmoat_private.line_endings(p_after)
         then format('line endings %s to %s', runmoat_private.line_endings(p_before),
                     runmoat_private.line_endings(p_after)) end], null);

-- The mode of a new file or folder that nothing has chosen one for.
create or replace function runmoat_private.usual_mode(p_type text, p_umask text)
returns text language sql immutable
return (select string_agg(((case p_type when 'folder' then 7 else 6 end) & ~substr(p_umask, n, 1)::int)::text, ''
                          order by n) from generate_series(1, 3) as n);

-- Every change. One "is_minor" if other rows imply it, as they do a new folder that holds them; or if only its time has
-- changed, and it is a folder or was given no time. Lookups are in jsonb objects, and not by joins, because the planner
-- cannot know how many rows there are.
create or replace function runmoat_private.differences(p_run runmoat_private.runs)
returns table (path text, change text, before bytea, after bytea, was_executable boolean, executable boolean,
               reason text, reason_code text, was jsonb, now jsonb, moved_from text, moved_to text, details text[],
               is_minor boolean, holds_changes boolean) language plpgsql stable as $$
declare
    v_hook constant regproc := runmoat_private.find_hook(p_run.kind, 'changes');
    v_execution constant runmoat_private.executions :=
        (select e from runmoat_private.executions as e where e.id = p_run.execution_id);
    v_umask constant text := coalesce((select j.dry_run ->> 'umask' from runmoat_private.jobs as j
                                        where j.execution_id = p_run.execution_id), '022');
    v_usual constant jsonb := jsonb_build_object('file', runmoat_private.usual_mode('file', v_umask),
                                                 'folder', runmoat_private.usual_mode('folder', v_umask));
    v_inputs jsonb;
    v_moved_from jsonb;
    v_moved_to jsonb;
    v_parents jsonb;
begin
    if v_hook is not null then
        return query execute format($query$
            select h.*, null, case when h.before is not null then '{}'::jsonb end,
                   case when h.change <> 'deleted' then '{}'::jsonb end, null, null,
                   runmoat_private.describe_change(null, h.before, null, h.after, null, null, h.path), false, false
              from %s($1) as h$query$, v_hook) using p_run;
        return;
    end if;
    v_inputs := runmoat_private.input_places(v_execution);
    v_moved_from := runmoat_private.find_moves(v_execution);
    v_moved_to := (select jsonb_object_agg(m.value, m.key) from jsonb_each_text(v_moved_from) as m);
    v_parents := (select jsonb_object_agg(regexp_replace(c.path, '/[^/]*$', ''), true)
                    from runmoat_private.changes_of(v_execution) as c where c.path like '%/%');
    return query
    select c.*, v_moved_from ->> c.path, v_moved_to ->> c.path,
           d.details || case when d.is_same and c.was ? 'mtime' and c.was -> 'mtime' <> c.now -> 'mtime'
                             then '{only its time}'::text[] end,
           coalesce(case when runmoat_private.file_type(coalesce(c.now, c.was)) = 'folder' and c.change <> 'modified'
                             then c.change <> 'refused' and v_parents ? c.path and d.details = '{folder}'
                         else d.is_same and (c.now ->> 'type' = 'folder' or not c.was ? 'mtime'
                                             or c.was -> 'mtime' = c.now -> 'mtime') end, false),
           coalesce(v_parents ? c.path, false)
      from runmoat_private.changes_with_inputs(v_execution) as c
      left join runmoat_private.input_at(v_execution, v_inputs -> (v_moved_from ->> c.path)) as source on true,
           lateral (select coalesce(source.attributes, c.was), coalesce(source.bytes, c.before),
                           case when source.attributes is not null
                                    then runmoat_private.file_mode(source.attributes, source.executable)
                                when runmoat_private.file_type(c.was) = runmoat_private.file_type(c.now)
                                 and c.was is not null then runmoat_private.file_mode(c.was, c.was_executable)
                                else v_usual ->> runmoat_private.file_type(c.now) end,
                           case when c.now is not null then runmoat_private.file_mode(c.now, c.executable) end
                    offset 0) as old (attributes, bytes, mode, new_mode),
           lateral (select runmoat_private.describe_change(old.attributes, old.bytes, c.now, c.after, old.mode,
                                                           old.new_mode, c.path),
                           c.change = 'modified' and c.before is not distinct from c.after
                           and runmoat_private.file_type(c.was) = runmoat_private.file_type(c.now)
                           and old.mode is not distinct from old.new_mode
                           and (c.now ->> 'type' = 'folder' or coalesce(c.now ->> 'origin', c.path) = c.path)
                    offset 0) as d (details, is_same)
     order by c.path collate "C";
end;
$$;
