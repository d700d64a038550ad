-- Problems, as their owners keep them.

create or replace function runmoat_private.require_problem_name(p_name text)
returns void language plpgsql stable as $$
begin
    if runmoat_private.key_fault('name', to_jsonb(p_name)) is not null then
        perform runmoat_private.reject('bad_problem', 'a problem''s name must be one line of 1 to 200 characters',
                                       'For example: HumanEval/0.');
    end if;
end;
$$;

-- Stores a row of the caller's, with these pieces, and records it. Null if another transaction took that version first.
create or replace function runmoat_private.add_problem(p_name text, p_version int, p_blob_ids bigint[])
returns uuid language plpgsql as $$
declare
    v_row runmoat_private.problems;
begin
    perform runmoat_private.refuse_tenant_key('store a problem');
    insert into runmoat_private.problems
    values (gen_random_uuid(), runmoat_private.acting_principal(), p_name, p_version, runmoat_private.random_bytes(16),
            clock_timestamp())
    on conflict do nothing returning * into v_row;
    if found then
        insert into runmoat_private.problem_pieces
        select v_row.id, p.number, p.id from unnest(p_blob_ids) with ordinality as p (id, number);
        perform runmoat_private.record_action('problem.set', jsonb_build_object(
            'id', v_row.id, 'problem', p_name, 'version', p_version,
            'digest', runmoat_private.salted_digest(v_row.salt, runmoat_private.problem_sha256(p_blob_ids))),
            v_row.created_at);
    end if;
    return v_row.id;
end;
$$;

-- Destroys these rows' content, but for what a run or another version holds too. False if none had any left.
create or replace function runmoat_private.delete_problems(p_name text, p_ids uuid[])
returns boolean language plpgsql as $$
declare
    v_ids uuid[];
    v_blob_ids bigint[];
begin
    with deleted as (update runmoat_private.problems as p set salt = null
                      where p.id = any (p_ids) and p.salt is not null returning p.id)
    select array_agg(d.id) into v_ids from deleted as d;
    if v_ids is null then
        return false;
    end if;
    with deleted as (delete from runmoat_private.problem_pieces as p where p.problem_id = any (v_ids) returning p.blob_id)
    select array_agg(d.blob_id) into v_blob_ids from deleted as d;
    perform runmoat_private.release_blobs(v_blob_ids);
    return runmoat_private.record_action('problem.deleted', jsonb_build_object('problem', p_name, 'ids', v_ids));
end;
$$;

create or replace function runmoat.store_cases(name text, cases jsonb)
returns uuid language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_caller constant uuid := runmoat_private.acting_principal();
    v_read record;
begin
    perform runmoat_private.require_problem_name(name);
    perform runmoat_private.raise_refusal(runmoat_private.check_json('cases', cases));
    v_read := runmoat_private.read_cases(cases);
    perform runmoat_private.raise_refusal(v_read.refusal);
    return runmoat_private.add_problem(name, null, runmoat_private.hold_pieces(
        v_caller, (null::uuid, null::jsonb, null::bigint[],
                   runmoat_private.sized_text(v_read.spec::text) || v_read.pieces)::runmoat_private.problem));
end;
$$;
comment on function runmoat.store_cases
    is 'Stores some cases of a problem that is too large for one call. Pass the ids to runmoat.set_problem.';

-- The cases that runmoat.store_cases has stored under these ids, as one list.
create or replace function runmoat_private.stored_cases(p_principal_id uuid, p_name text, p_ids uuid[])
returns runmoat_private.problem language plpgsql stable as $$
declare
    v_id uuid;
    v_part runmoat_private.problem;
    v_all runmoat_private.problem;
begin
    foreach v_id in array coalesce(p_ids, '{}') loop
        v_part := runmoat_private.problem_in(v_id, runmoat_private.pieces_of_problem((
            select p.id from runmoat_private.problems as p
             where (p.id, p.principal_id, p.name) = (v_id, p_principal_id, p_name) and p.version is null)));
        if v_part.spec is null or cardinality(p_ids) > 1000 then
            perform runmoat_private.reject(
                'bad_problem', 'stored_cases must be at most 1000 ids that runmoat.store_cases gave for this name',
                'Each serves one call of runmoat.set_problem.');
        end if;
        v_all.spec := case when v_all.spec is null then v_part.spec
                           else runmoat_private.join_cases(v_all.spec, v_part.spec) end;
        v_all.blob_ids := v_all.blob_ids || v_part.blob_ids[2:];
    end loop;
    return v_all;
end;
$$;

create or replace function runmoat.set_problem(name text, problem jsonb, stored_cases uuid[] default null)
returns int language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_caller constant uuid := runmoat_private.acting_principal();
    v_stored constant runmoat_private.problem := runmoat_private.stored_cases(v_caller, name, stored_cases);
    v_read record;
    v_blob_ids bigint[];
    v_latest runmoat_private.problems;
    v_version int;
begin
    perform runmoat_private.require_problem_name(name);
    perform runmoat_private.raise_refusal(runmoat_private.check_json('the problem', problem));
    v_read := runmoat_private.read_problem(problem, v_stored.spec);
    perform runmoat_private.raise_refusal(v_read.refusal);
    v_blob_ids := runmoat_private.hold_pieces(v_caller, v_read.problem);
    v_blob_ids := v_blob_ids[1] || runmoat_private.hold_pieces(v_caller, v_stored) || v_blob_ids[2:];
    loop
        v_latest := runmoat_private.find_version(v_caller, name, null);
        v_version := v_latest.version;
        if runmoat_private.problem_sha256(runmoat_private.pieces_of_problem(v_latest.id))
           = runmoat_private.problem_sha256(v_blob_ids) then
            perform runmoat_private.release_blobs(v_blob_ids);
            exit;
        end if;
        select coalesce(max(p.version), 0) + 1 into v_version from runmoat_private.problems as p
         where (p.principal_id, p.name) = (v_caller, set_problem.name);
        exit when runmoat_private.add_problem(name, v_version, v_blob_ids) is not null;
    end loop;
    perform runmoat_private.delete_problems(name, stored_cases || array(
        select p.id from runmoat_private.problems as p
         where (p.principal_id, p.name) = (v_caller, set_problem.name) and p.version is null
           and p.created_at < now() - interval '1 day'));
    return v_version;
end;
$$;
comment on function runmoat.set_problem
    is 'Stores a problem of yours as its next version, unless nothing has changed. Returns the version.';

create or replace function runmoat.delete_problem(name text, principal text default null)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_owner uuid := runmoat_private.acting_principal();
begin
    perform runmoat_private.refuse_tenant_key('delete a problem');
    if principal is not null then
        perform runmoat_private.acting_admin();
        v_owner := runmoat_private.find_principal(principal);
    end if;
    return runmoat_private.delete_problems(name, array(
        select p.id from runmoat_private.problems as p where (p.principal_id, p.name) = (v_owner, delete_problem.name)));
end;
$$;
comment on function runmoat.delete_problem
    is 'Destroys every version of a problem. A run that was graded against one keeps it until the run is erased.';

create or replace function runmoat.problem_cases(name text, version int default null)
returns table (number int, case_name text, sample boolean, input bytea, expected bytea)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_id constant uuid := (runmoat_private.find_version(runmoat_private.caller(), name, version)).id;
begin
    perform runmoat_private.raise_refusal(case when v_id is null then runmoat_private.no_problem(name, version) end);
    return query select * from runmoat_private.cases_of_problem(
        runmoat_private.problem_in(v_id, runmoat_private.pieces_of_problem(v_id)));
end;
$$;
comment on function runmoat.problem_cases is 'The cases of one of your problems, with their data.';
