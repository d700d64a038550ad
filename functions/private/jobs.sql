-- A job: what an execution runs. docs/formats.md specifies its bytes, and the ticket that vouches for them.

create or replace view runmoat_private.job_fields as
select c.run_id, c.execution, c.number, c.path, c.field, c.bytes
  from runmoat_private.content as c where c.part = 0 and c.kind = 'job';

-- Each execution that has not been erased, with its job but for its files.
create or replace view runmoat_private.jobs as
select e.id as execution_id, e.language, e.mode, e.profile,
       (select f.path collate "default" from runmoat_private.job_fields as f
         where (f.run_id, f.execution, f.number, f.field) = (e.run_id, e.number, 1, 'source')) as entry,
       (select runmoat_private.text_of(f.bytes) from runmoat_private.job_fields as f
         where (f.run_id, f.execution, f.number, f.field) = (e.run_id, e.number, 1, 'source')) as source,
       coalesce((select f.bytes from runmoat_private.job_fields as f
                  where (f.run_id, f.execution, f.field) = (e.run_id, e.number, 'stdin') limit 1), '') as stdin,
       array(select runmoat_private.text_of(f.bytes) from runmoat_private.job_fields as f
              where (f.run_id, f.execution, f.field) = (e.run_id, e.number, 'arg') order by f.number) as args,
       (select runmoat_private.text_of(f.bytes) from runmoat_private.job_fields as f
         where (f.run_id, f.execution, f.field) = (e.run_id, e.number, 'expected_stdout') limit 1) as expected_stdout,
       array(select runmoat_private.text_of(f.bytes) from runmoat_private.job_fields as f
              where (f.run_id, f.execution, f.field) = (e.run_id, e.number, 'package') order by f.number) as packages,
       (select runmoat_private.text_of(f.bytes)::jsonb from runmoat_private.job_fields as f
         where (f.run_id, f.execution, f.field) = (e.run_id, e.number, 'dry_run') limit 1) as dry_run,
       (select runmoat_private.text_of(f.bytes)::jsonb from runmoat_private.job_fields as f
         where (f.run_id, f.execution, f.field) = (e.run_id, e.number, 'env') limit 1) as env,
       (select runmoat_private.text_of(f.bytes)::jsonb from runmoat_private.job_fields as f
         where (f.run_id, f.execution, f.field) = (e.run_id, e.number, 'pending') limit 1) as pending
  from runmoat_private.executions as e where e.language is not null;

-- A job's bytes from its pieces: those that come before stdin, and the rest. An empty stdin has no row, but is hashed.
create or replace function runmoat_private.join_job(
    p_language text, p_mode text, p_profile text, p_before bytea, p_has_stdin boolean, p_rest bytea)
returns bytea language sql stable
return runmoat_private.sized('language'::bytea) || runmoat_private.sized_text(p_language)
    || runmoat_private.sized('mode'::bytea) || runmoat_private.sized_text(p_mode)
    || runmoat_private.sized('profile'::bytea) || runmoat_private.sized_text(p_profile)
    || coalesce(p_before, '')
    || case when p_has_stdin then '' else runmoat_private.sized('stdin'::bytea) || runmoat_private.sized('') end
    || coalesce(p_rest, '');

-- The bytes of a stored job, as they are signed and sent to a worker. It returns a table of one row so that the planner
-- inlines it in a query over a batch.
create or replace function runmoat_private.job_bytes(
    p_run_id uuid, p_execution int, p_language text, p_mode text, p_profile text)
returns table (bytes bytea) language sql stable as $$
    select runmoat_private.join_job(
               p_language, p_mode, p_profile,
               string_agg(p.piece, '') filter (where p.field in ('source', 'expected_stdout')),
               bool_or(p.field = 'stdin'),
               string_agg(p.piece, '') filter (where p.field not in ('source', 'expected_stdout')))
      from (select s.field, s.piece from runmoat_private.pieces as s
             where s.run_id = p_run_id and s.execution = p_execution and s.part = 0 order by s.kind, s.number) as p
$$;

-- Stores the content of a request that has passed its checks, and returns the job's digest. p_source is the text of the
-- entry point, and p_pieces are the blobs of its problem. A worker refuses a job that still has p_pending.
create or replace function runmoat_private.store_job(
    p_run runmoat_private.runs, p_number int, p_request runmoat_private.request, p_source bytea,
    p_files runmoat_private.file[], p_given jsonb, p_pieces bigint[], p_pending jsonb)
returns bytea language plpgsql as $$
declare
    v_file runmoat_private.file;
    v_blob_ids bigint[];
begin
    if p_source is not null then
        insert into runmoat_private.content (run_id, execution, part, number, kind, path_field, path, field, bytes)
        values (p_run.id, p_number, 0, 1, 'job', 'entry', p_request.entry, 'source', p_source);
    end if;
    -- Many jobs are only a source, and need neither of the queries below.
    if num_nonnulls(p_request.expected_stdout, p_request.stdin, p_request.stdin_raw, p_request.args,
                    p_request.packages, p_request.dry_run, p_request.env, p_request.session, p_request.interactive,
                    p_files, p_pieces, p_pending) = 0 then
        return sha256(p_run.salt || runmoat_private.join_job(
            p_run.language, p_request.mode, p_request.profile,
            runmoat_private.field('entry', runmoat_private.utf8(p_request.entry))
            || runmoat_private.field('source', p_source), false, null));
    end if;

    foreach v_file in array coalesce(p_files, '{}') loop
        v_blob_ids := v_blob_ids || case
            when v_file.blob_id is not null then runmoat_private.share_blob(p_run.principal_id, v_file.blob_id)
            when runmoat_private.is_large(v_file.size)
                then runmoat_private.store_blob(p_run.principal_id, runmoat_private.bytes_of(v_file, p_given)) end;
        if v_file.blob_id is not null and v_blob_ids[cardinality(v_blob_ids)] is null then
            perform runmoat_private.reject('bad_files_from', 'files_from: that run has just been erased',
                                           'Name one of your own runs.');
        end if;
    end loop;
    insert into runmoat_private.content
           (run_id, execution, part, number, kind, path_field, path, field, bytes, blob_id, attributes)
    select p_run.id, p_number, 0, num_nonnulls(p_source) + row_number() over (order by p.section, p.place), 'job',
           p.path_field, p.path, p.field,
           -- The long ones are fetched here, so that they are not sorted.
           case p.field when 'expected_stdout' then runmoat_private.utf8(p_request.expected_stdout)
                        when 'stdin' then coalesce(p_request.stdin_raw, runmoat_private.utf8(p_request.stdin))
                        else p.bytes end,
           p.blob_id, p.attributes
      from (select 1, 0::bigint, null, null, 'expected_stdout', null::bytea, null::bigint, null::jsonb
             where p_request.expected_stdout is not null
            union all
            select 2, 0, null, null, 'stdin', null, null, null where p_request.stdin <> '' or p_request.stdin_raw <> ''
            union all
            select 3, n, null, null, 'arg', runmoat_private.utf8(a), null, null
              from unnest(p_request.args) with ordinality as t (a, n)
            union all
            select 4, n, null, null, 'package', runmoat_private.utf8(a), null, null
              from unnest(p_request.packages) with ordinality as t (a, n)
            union all
            select 5, -1, null, null, 'pending', runmoat_private.utf8(p_pending::text), null, null where p_pending is not null
            union all
            select 5, 0, null, null, 'dry_run', runmoat_private.utf8(p_request.dry_run::text), null, null
             where p_request.dry_run is not null
            union all
            select 5, 1, null, null, 'env', runmoat_private.utf8(p_request.env::text), null, null
             where p_request.env is not null
            union all
            select 5, 2, null, null, 'session', runmoat_private.utf8(p_request.session::text), null, null
             where p_request.session is not null
            union all
            select 5, 3, null, null, 'interactive', 'true', null, null where p_request.interactive
            union all
            select 5, 3 + n, null, null, 'problem', null, b, null from unnest(p_pieces) with ordinality as t (b, n)
            union all
            select 6, row_number() over (order by f.path collate "C"),
                   case when f.executable then 'executable' else 'file' end, f.path, 'content',
                   case when f.stored_as is null then f.content end, f.stored_as, f.attributes
              from unnest(p_files, v_blob_ids)
                   as f (path, content, executable, size, blob_id, given_as, attributes, stored_as)
           ) as p (section, place, path_field, path, field, bytes, blob_id, attributes);
    return (select sha256(p_run.salt || j.bytes)
              from runmoat_private.job_bytes(p_run.id, p_number, p_run.language, p_request.mode,
                                             p_request.profile) as j);
end;
$$;
