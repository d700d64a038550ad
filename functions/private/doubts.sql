-- Why a run's changes may not be what its program would have done on its owner's machine.

-- The outermost path at or above this one that the job says was left out, and the word for why.
create or replace function runmoat_private.left_out_root(p_left_out jsonb, p_path text, out path text, out why text)
language sql immutable as $$
    select a.path, p_left_out ->> a.path
      from string_to_array(p_path, '/') as parts, generate_series(1, cardinality(parts)) as n,
           array_to_string(parts[:n], '/') as a (path)
     where p_left_out ? a.path order by n limit 1
$$;

-- What a dry run's own error messages show that its runner cannot see. These are the C library's words, which nearly
-- every program passes on. p_unlisted are the folders that the copy has only part of.
create or replace function runmoat_private.doubts_in_errors(p_stderr text, p_unlisted text[])
returns table (code text, subject text) language sql stable as $$
    select k.code, left(min(l.line), 200)
      from unnest(runmoat_private.lines_to_parse(p_stderr)) as l (line), lateral (select case
               when l.line ~* 'no space left on device|file too large' then 'no_space'
               when l.line ~* 'read-only file system|permission denied|operation not permitted|network is unreachable'
                 or l.line ~* 'failure in name resolution|^ch(own|grp): changing' then 'denied'
               when l.line !~* 'no such file or directory|not a directory' then null
               when regexp_replace(l.line, '^/build/script/[^:]*:', '') ~ '(^|[ ''"‘])(/(?!workspace\M)|\.\./)'
                 or exists (select from unnest(p_unlisted) as u where strpos(l.line, u || '/') > 0) then 'not_found'
           end) as k (code)
     where k.code is not null group by k.code
$$;

-- Whether a path lies in a folder that an interpreter or a library fills unasked.
create or replace function runmoat_private.is_in_cache(p_path text)
returns boolean language sql stable as $$
    select exists (select from runmoat_private.languages as l,
                               jsonb_array_elements_text(l.definition -> 'cache_folders') as f (name)
                    where strpos(p_path, '/' || f.name || '/') > 0)
$$;

-- What a dry run's own text shows that its runner cannot see: that it asks for a time which no copy can keep, or names a
-- path in one of p_unlisted. Looking for a path that is not there leaves no trace.
create or replace function runmoat_private.doubts_in_script(p_script text, p_unlisted text[])
returns table (code text, subject text) language sql immutable as $$
    select 'other_times', btrim(m.found[1])
      from regexp_match(p_script, '(get[ac]time|st_[ac]time|birthtime|\.[ac]time(?:Ms|Ns)?\M(?!\()'
                                  '|\s-[ac](?:time|min|newer)\M|\s-newer[aBc])') as m (found)
     where m.found is not null
    union all
    select 'read_left_out', u from unnest(p_unlisted) as u
     where p_script ~ ('(?<![\w.-])' || regexp_replace(u, '[[:punct:]]', '\\\&', 'g') || '/[\w.$]')
$$;

-- Whether a file that was left in /tmp may be the only copy of what p_modified, a path in the workspace, used to hold.
-- A name from mktemp or its like says that it is not.
create or replace function runmoat_private.may_be_backup(p_left text, p_modified text)
returns boolean language sql immutable
return p_left like '/tmp/%/%' or strpos(regexp_replace(p_left, '.*/(tmp\.?\w+$)?', ''),
                                        regexp_replace(p_modified, '.*/', '')) > 0;

-- Each cause, by its code, with the path, command or message that it is about.
create or replace function runmoat_private.find_doubts(
    p_run runmoat_private.runs, p_execution runmoat_private.executions)
returns table (code text, subject text, detail text) language sql stable as $$
    with changed as materialized (
        select d.path, d.change, d.reason, d.reason_code, d.was ? 'left_out' and not d.is_minor as is_left_out,
               d.before <> '' and (d.change = 'deleted' or d.after = '' or d.moved_from is not null)
               and d.moved_to is null as is_lost,
               d.before <> '' and d.after <> d.before and d.moved_to is null as is_rewritten,
               case when d.moved_from is null and d.after is distinct from d.before
                     and runmoat_private.file_type(d.now) = 'file' and position(decode('00', 'hex') in d.after) = 0
                    then case when position('/workspace'::bytea in d.after) > 0 then '/workspace'
                              when position('workspace'::bytea in d.after) > 0 then 'workspace' end end as own_name
          from runmoat_private.differences(p_run) as d
    ), dry_run as materialized (
        select array(select f.path from runmoat_private.files as f
                      where f.execution_id = p_execution.id and f.attributes ?& '{type, watched}') as unlisted,
               coalesce(j.source, (select runmoat_private.readable(f.content) from runmoat_private.files as f
                                    where f.execution_id = p_execution.id and f.path = j.entry limit 1)) as script
          from runmoat_private.jobs as j where j.execution_id = p_execution.id and j.dry_run is not null
    ), notes as (
        select c.field collate "default" as code, runmoat_private.text_of(c.bytes) as subject
          from runmoat_private.content as c
         where (c.run_id, c.execution, c.part, c.kind) = (p_run.id, p_execution.number, p_execution.attempt, 'notes')
        union all
        select e.* from dry_run as r, runmoat_private.output_text(p_execution) as o,
                        runmoat_private.doubts_in_errors(o.stderr, r.unlisted) as e
        union all
        select s.* from dry_run as r, runmoat_private.doubts_in_script(r.script, r.unlisted) as s
    ), own_names as (
        -- The sandbox's path or name for the folder, where the run wrote it and was not given it.
        select n.name, n.paths from (
            select coalesce(c.own_name, 'workspace'), array_agg(c.path) from changed as c, dry_run
             where c.own_name is not null or (c.change = 'added' and strpos(c.path, 'workspace') > 0)
             group by 1) as n (name, paths)
         where not exists (select from runmoat_private.files as f where f.execution_id = p_execution.id
                              and runmoat_private.file_type(f.attributes) = 'file'
                              and position(n.name::bytea in f.content) > 0)
           and not exists (select from runmoat_private.files as f
                            where f.execution_id = p_execution.id and strpos(f.path, n.name) > 0)
    )
    select 'refused', c.path, c.reason from changed as c where c.reason_code <> 'left_out'
    union all
    select 'changed_left_out', c.path, null from changed as c where c.is_left_out
    union all
    select 'own_path', unnest(o.paths), null from own_names as o
    union all
    select n.code, n.subject, null from notes as n
     where n.code <> 'left_behind'
        or exists (select from changed as c
                    where c.is_lost or (c.is_rewritten and runmoat_private.may_be_backup(n.subject, c.path)))
           -- The runner names at most 20 files. With that many, a library's cache may hide the others.
           and (not runmoat_private.is_in_cache(n.subject)
                or (select count(*) from notes as o where o.code = n.code) >= 20)
$$;

-- What to do about something that was left out, by the word for why it was.
create or replace function runmoat_private.left_out_hint(p_path text, p_why text)
returns text language sql stable
return case when p_why is null then 'Rename what it holds that has an odd name, or move out what lies too deep, or '
                                    'gather its thousands of ignored files in one folder.'
            when p_why in ('special', 'unreadable') then 'It cannot be copied. Have the script pass over it.'
            else format('Copy it in with --include %s%s, or have the script pass over it.', quote_literal(p_path),
                        case when p_why = 'credential' then ', which stores it with the run' end) end;

-- At most five of each code, and then one row, with no subject, that counts the rest.
create or replace function runmoat_private.doubts(p_run runmoat_private.runs)
returns table (code text, subject text, reason text, hint text) language plpgsql stable as $$
declare
    v_execution constant runmoat_private.executions :=
        (select e from runmoat_private.executions as e where e.id = p_run.execution_id);
    v_left_out jsonb;
begin
    if runmoat_private.find_hook(p_run.kind, 'changes') is not null or p_run.salt is null then
        return;
    elsif runmoat_private.was_stopped(v_execution) then
        return query select 'not_collected', null, 'The program was stopped, so its changes were not collected.',
                            'Run it again, with a higher limit if it reached one.';
        return;
    end if;
    v_left_out := (select jsonb_object_agg(f.path, f.attributes -> 'left_out') from runmoat_private.files as f
                    where f.execution_id = v_execution.id and f.attributes ? 'left_out');
    return query
    with found as (
        select d.code, case when d.code = 'changed_left_out' then l.path else d.subject end as subject, d.detail,
               min(l.path) as root, min(l.why) as why
          from runmoat_private.find_doubts(p_run, v_execution) as d,
               runmoat_private.left_out_root(v_left_out, d.subject) as l
         group by 1, 2, 3
    ), numbered as (
        select f.*, runmoat_private.quoted(f.subject) as name, count(*) over (partition by f.code) as total,
               row_number() over (partition by f.code order by f.subject collate "C") as place
          from found as f
    )
    select n.code, case when n.place <= 5 then n.subject end,
           case when n.place <= 5 then w.reason else format('There are %s more of that kind.', n.total - 5) end,
           case when n.place <= 5 then w.hint end
      from numbered as n, lateral (values
           ('read_left_out', format('It read %s, %s.', n.name,
                                    case when n.why is null then 'of which the copy has only part'
                                         else 'which was left out of the copy, and so holds only zeros' end),
            runmoat_private.left_out_hint(n.root, n.why)),
           ('changed_left_out', format('It moved, changed or deleted %s, or something in it, which was left out of the '
                                       'copy.', n.name), runmoat_private.left_out_hint(n.root, n.why)),
           ('followed_link', format('It read or followed the link %s, which leads out of the folder.', n.name),
            'Name a folder that holds the link''s target too.'),
           ('left_behind', format('It deleted or replaced files, and left %s outside the folder, where nothing is '
                                  'kept. HOME is /tmp in the sandbox.', n.name),
            'Have the script keep what it moves inside the folder.'),
           ('filled', format('It filled %s, so a file may have been cut short.', n.subject),
            format('Use less space there, or have the policy''s %s raised.',
                   case n.subject when '/workspace' then 'workspace_mb' else 'tmp_mb' end)),
           ('no_space', format('It ran out of space, so a file may have been cut short: %s', n.subject),
            'Use less space, or have the policy''s tmp_mb, workspace_mb or file_mb raised.'),
           ('missing_command', case n.subject when '' then 'It looked for a command that the sandbox does not have.'
                                              else format('It called %s, a command that was not found.', n.name) end,
            'Use a command that the sandbox has, or have that one added to its image.'),
           ('denied', format('The sandbox refused it something: %s', n.subject),
            'Have the script stay inside the folder. The sandbox has no network, and no root.'),
           ('not_found', format('It missed something that the copy does not have: %s', n.subject),
            'Name a folder that holds that too, or copy it in with --include.'),
           ('own_path', format('It put the sandbox''s path or name for the folder, /workspace, in %s.', n.name),
            'Have the script use relative paths, and spell out the folder''s name.'),
           ('other_times', format('It uses %s, but a copy keeps only the time when a file was modified.', n.name),
            'Have the script use that time.'),
           ('still_running', 'It left processes running, and they were stopped.', 'Have the script wait for them.'),
           ('not_watched', 'The worker could not watch all that it did.',
            'Run it again. If this lasts, the worker''s host is short of inotify watches.'),
           ('refused', format('%s was not returned. %s', n.name, n.detail), 'Mend that, and run it again.')
           ) as w (code, reason, hint)
     where w.code = n.code and n.place <= 6
     order by n.code, n.place;
end;
$$;
