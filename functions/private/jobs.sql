-- A job as bytes, and the ticket that vouches for them. docs/formats.md specifies both.

-- The job's bytes, as they are signed and sent to a worker. Most jobs have no files, and a caller that knows this can
-- spare the query for them.
create or replace function runmoat_private.job_bytes(p_job runmoat_private.jobs, p_may_have_files boolean)
returns bytea language plpgsql stable as $$
declare
    v_bytes constant bytea :=
        runmoat_private.field('language', runmoat_private.utf8(p_job.language))
        || runmoat_private.field('mode', runmoat_private.utf8(p_job.mode))
        || runmoat_private.field('profile', runmoat_private.utf8(p_job.profile))
        || runmoat_private.field('entry', runmoat_private.utf8(p_job.entry))
        || runmoat_private.field('source', runmoat_private.utf8(p_job.source))
        || runmoat_private.field('expected_stdout', runmoat_private.utf8(p_job.expected_stdout))
        || runmoat_private.field('stdin', p_job.stdin);
begin
    if not p_may_have_files and p_job.args || p_job.packages = '{}' then
        return v_bytes;
    end if;
    return v_bytes
        || (select coalesce(string_agg(part.bytes, '' order by part.section, part.place), '')
              from (select 1, n, runmoat_private.field('arg', runmoat_private.utf8(a))
                      from unnest(p_job.args) with ordinality as t (a, n)
                    union all
                    select 2, n, runmoat_private.field('package', runmoat_private.utf8(p))
                      from unnest(p_job.packages) with ordinality as t (p, n)
                    union all
                    select 3, row_number() over (order by f.path),
                           runmoat_private.field(case when f.executable then 'executable' else 'file' end,
                                                 runmoat_private.utf8(f.path))
                           || runmoat_private.field('content', f.content)
                      from runmoat_private.files as f where f.execution_id = p_job.execution_id
                   ) as part (section, place, bytes));
end;
$$;

create or replace function runmoat_private.sign_jwt(p_claims jsonb, p_key_id int, p_secret bytea)
returns text language plpgsql stable as $$
declare
    v_signed text :=
        runmoat_private.base64url(runmoat_private.utf8(format('{"alg":"HS256","typ":"JWT","kid":"%s"}', p_key_id)))
        || '.' || runmoat_private.base64url(runmoat_private.utf8((p_claims || '{"iss": "runmoat"}')::text));
begin
    return v_signed || '.'
        || runmoat_private.base64url(runmoat_private.hmac_sha256(runmoat_private.utf8(v_signed), p_secret));
end;
$$;

create or replace function runmoat_private.sign_ticket(p_claims jsonb)
returns text language plpgsql stable as $$
declare
    v_key record;
begin
    select k.id, k.secret into strict v_key from runmoat_private.ticket_keys as k order by k.id desc limit 1;
    return runmoat_private.sign_jwt(p_claims || '{"aud": "runmoat-worker"}', v_key.id, v_key.secret);
end;
$$;

-- The digests by which the audit log names a job. It is written with the ticket, and recomputed by verify_audit.
create or replace function runmoat_private.job_digests(
    p_job runmoat_private.jobs, p_salt bytea, p_may_have_files boolean default true)
returns jsonb language plpgsql stable as $$
begin
    return jsonb_build_object(
        'job', runmoat_private.salted_digest(p_salt, runmoat_private.job_bytes(p_job, p_may_have_files)),
        'source', runmoat_private.salted_digest(p_salt, case when p_may_have_files
                                                             then runmoat_private.entry_bytes(p_job)
                                                             else runmoat_private.utf8(p_job.source) end));
end;
$$;

create or replace function runmoat_private.entry_bytes(p_job runmoat_private.jobs)
returns bytea language plpgsql stable as $$
begin
    return coalesce((select f.content from runmoat_private.files as f
                      where f.execution_id = p_job.execution_id and f.path = p_job.entry),
                    runmoat_private.utf8(p_job.source));
end;
$$;

-- The digests by which the audit log names what an attempt printed and changed. It returns a table of one row so that
-- the planner inlines it in the calling query, which is faster for a batch than one call for each row.
create or replace function runmoat_private.result_digests(p_execution_id uuid, p_attempt int, p_salt bytea)
returns table (digests jsonb) language sql stable as $$
    select jsonb_build_object(
        'stdout', runmoat_private.salted_digest(p_salt,
            coalesce(string_agg(o.data, '' order by o.number) filter (where o.stream = 'stdout'), '')),
        'stderr', runmoat_private.salted_digest(p_salt,
            coalesce(string_agg(o.data, '' order by o.number) filter (where o.stream = 'stderr'), '')),
        'repaired', runmoat_private.salted_digest(p_salt,
            coalesce(string_agg(runmoat_private.field(o.number::text, runmoat_private.utf8(o.repaired)), ''
                                order by o.number), '')),
        'changes', runmoat_private.salted_digest(p_salt, (
            select coalesce(string_agg(
                       runmoat_private.field(c.change, runmoat_private.utf8(c.path))
                       || runmoat_private.field(case when c.executable then 'executable' else 'content' end,
                                                c.content), '' order by c.path), '')
              from runmoat_private.changes as c where c.execution_id = p_execution_id)))
      from runmoat_private.output as o where o.execution_id = p_execution_id and o.attempt = p_attempt
$$;

-- The limits that a worker applied, once one has started the execution; until then, those that were admitted.
create or replace function runmoat_private.applied_limits(p_execution runmoat_private.executions)
returns jsonb language sql stable
return coalesce((select e.body::jsonb -> 'limits' from runmoat_private.events as e
                  where e.chain_id = p_execution.run_id and e.kind = 'execution.started'
                    and e.body::jsonb ->> 'execution' = p_execution.id::text
                  order by e.number desc limit 1), p_execution.limits);
