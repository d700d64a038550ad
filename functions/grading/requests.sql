-- What admission does for a request that is to be graded.

create or replace function runmoat_private.check_problem_fits(
    p_request runmoat_private.request, p_language runmoat_private.languages, p_spec jsonb, p_rules jsonb)
returns runmoat_private.refusal language plpgsql stable as $$
declare
    v_checker runmoat_private.request := runmoat_private.with_defaults(null);
begin
    if p_request.mode <> 'run' or p_request.stdin <> '' or p_request.stdin_raw <> ''
       or num_nonnulls(p_request.expected_stdout, p_request.dry_run) > 0 then
        return runmoat_private.bad_problem(
            'a graded run has the mode run, and no stdin, expected_stdout or dry_run', 'Its cases have the input.');
    elsif p_spec ->> 'language' <> p_language.name then
        return runmoat_private.bad_problem(format('the problem takes only solutions in %s', p_spec ->> 'language'),
                                           'Submit one in that language.');
    elsif p_spec ?| '{function, tests}' and not p_language.definition ? 'grading' then
        return runmoat_private.bad_problem(
            format('a function or tests cannot grade %s', p_language.name),
            format('They can grade %s. Cases with stdin and expected_stdout can grade any language.',
                   (select string_agg(l.name, ' and ' order by l.name) from runmoat_private.languages as l
                     where l.definition ? 'grading')));
    end if;
    v_checker.language := coalesce(p_spec -> 'checker', p_spec -> 'interactor') ->> 'language';
    return coalesce(
        case when v_checker.language is not null then runmoat_private.check_language(
            v_checker, runmoat_private.find_language(v_checker.language), p_rules) end,
        runmoat_private.over_limit('the size of the largest case''s input', (p_spec -> 'input_bytes')::int,
                                   'stdin_bytes', p_rules),
        runmoat_private.over_limit('the size of the largest case''s answer', (p_spec -> 'expected_bytes')::int,
                                   'output_bytes', p_rules));
end;
$$;

-- Finds the request's problem, unless the caller has it, and gives the request that problem's limits. Where both have a
-- limit the lower one holds, so that whoever submits a solution cannot buy it more.
create or replace function runmoat_private.check_grading(
    p_principal_id uuid, p_language runmoat_private.languages, p_rules jsonb, inout request runmoat_private.request,
    inout problem runmoat_private.problem, out refusal runmoat_private.refusal)
language plpgsql stable as $$
declare
    v_read record;
    v_id uuid;
begin
    if num_nonnulls(request.grade, request.problem, problem.spec) <> 1
       or (request.problem is null and request.problem_version is not null) then
        refusal := runmoat_private.bad_problem('give either grade, or problem with perhaps a problem_version',
                                               'grade is a problem itself, and problem is the name of a stored one.');
    elsif request.grade is not null then
        v_read := runmoat_private.read_problem(request.grade);
        problem := v_read.problem;
        refusal := v_read.refusal;
        request.grade := null;
    elsif request.problem is not null then
        v_id := (runmoat_private.find_version(p_principal_id, request.problem, request.problem_version)).id;
        problem := runmoat_private.problem_in(v_id, runmoat_private.pieces_of_problem(v_id));
        refusal := case when v_id is null then runmoat_private.no_problem(request.problem, request.problem_version) end;
    end if;
    if refusal.code is not null then
        return;
    end if;
    request.timeout := least(request.timeout, (problem.spec -> 'timeout_ms')::int * interval '1 ms');
    request.cpu_timeout := least(request.cpu_timeout, (problem.spec -> 'cpu_timeout_ms')::int * interval '1 ms');
    request.memory_mb := least(request.memory_mb, (problem.spec -> 'memory_mb')::int);
    refusal := coalesce(runmoat_private.check_problem_fits(request, p_language, problem.spec, p_rules),
                        runmoat_private.check_limits(request, p_rules));
end;
$$;
