-- The routes of problems. A name may hold a slash, so it is in the query and not in the path.

create or replace function runmoat_api.describe_problem(p_name text, p_version int, p_status int default 200)
returns runmoat_api.response language plpgsql stable as $$
declare
    v_row constant runmoat_private.problems :=
        runmoat_private.find_version(runmoat_private.caller(), p_name, p_version);
    v_missing constant runmoat_private.refusal := runmoat_private.no_problem(p_name, p_version);
begin
    if v_row.id is null then
        return runmoat_api.failure(404, v_missing.reason_code, v_missing.message, v_missing.hint);
    end if;
    return runmoat_api.reply(p_status, (
        select to_json(v) from runmoat.problem_versions as v
         where (v.principal_id, v.name, v.version) = (v_row.principal_id, p_name, v_row.version)));
end;
$$;

-- Of each value it gives the size, and the first 200 bytes as text.
create or replace function runmoat_api.list_problem_cases(p_name text, p_version int)
returns runmoat_api.response language plpgsql stable as $$
declare
    v_problem constant runmoat_api.response := runmoat_api.describe_problem(p_name, p_version);
begin
    if v_problem.status <> 200 then
        return v_problem;
    end if;
    return runmoat_api.ok(array(
        select json_build_object('number', c.number, 'name', c.case_name, 'sample', c.sample,
                                 'input_bytes', length(c.input), 'expected_bytes', length(c.expected),
                                 'input', runmoat_private.readable(substring(c.input for 200)),
                                 'expected', runmoat_private.readable(substring(c.expected for 200)))
          from runmoat.problem_cases(p_name, p_version) as c));
end;
$$;

-- The version is stored by a statement of its own, so that the next one sees it.
create or replace function runmoat_api.set_problem(p_body jsonb)
returns runmoat_api.response language plpgsql as $$
declare
    v_version constant int := runmoat.set_problem(p_body ->> 'name', p_body -> 'problem',
                                                  runmoat_api.texts(p_body -> 'stored_cases')::uuid[]);
begin
    return runmoat_api.describe_problem(p_body ->> 'name', v_version, 201);
end;
$$;
