-- What a task would execute if its owner approved.

-- p_given is the owner's version of the file, or null if a model added it. Files that are data come without content.
create or replace function runmoat_private.describe_proposed_file(
    p_path text, p_content bytea, p_given bytea, p_executable boolean, p_is_program boolean)
returns jsonb language sql stable
return (select jsonb_build_object(
                   'path', p_path, 'change', c.change, 'executable', p_executable, 'size', length(p_content),
                   'is_code', c.is_code, 'text', case when c.is_code then runmoat_private.readable(p_content) end,
                   'given', case when c.change = 'modified' then runmoat_private.readable(p_given) end)
          from (select case when p_given is null then 'added' when p_given = p_content then 'unchanged'
                            else 'modified' end,
                       p_is_program or p_executable or p_given is distinct from p_content) as c (change, is_code));

-- It is read from the very request that the agent makes after an approval, so the two cannot differ.
create or replace function runmoat.proposal(run_id uuid)
returns jsonb language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_run constant runmoat_private.runs := runmoat_private.find_run(run_id);
    v_step constant int := (runmoat_private.last_step(v_run.id)).number;
    v_options constant jsonb := (select t.options from runmoat_private.tasks as t where t.run_id = v_run.id);
    v_extensions constant text[] := (runmoat_private.find_language(v_run.language)).extensions;
    v_given constant jsonb := (v_options -> 'files') || jsonb_strip_nulls(
        jsonb_build_object(runmoat_private.tests_path(v_run.language), v_options -> 'tests'));
    v_request runmoat_private.request;
begin
    perform runmoat_private.require_awaiting_approval(v_run, null);
    v_request := runmoat_private.request_for(v_run.language, v_options, runmoat_private.program_at(v_run.id, v_step),
                                             false);
    return jsonb_build_object(
        'step', v_step, 'language', v_request.language, 'mode', v_request.mode, 'entry', v_request.entry,
        'tests', v_request.grade -> 'tests', 'problem', v_request.problem,
        'packages', array(select jsonb_build_object('name', p, 'added', not (v_options -> 'packages') ? p)
                            from unnest(v_request.packages) as p group by p order by p),
        'files', array(select runmoat_private.describe_proposed_file(
                                  f.key, runmoat_private.file_content(f.value),
                                  runmoat_private.file_content(v_given -> f.key),
                                  coalesce(f.value -> 'executable' = 'true', false),
                                  f.key = v_options ->> 'entry'
                                  or coalesce(lower(substring(f.key from '\.[^./]+$')) = any (v_extensions), false))
                         from jsonb_each(v_request.files) as f where f.value -> 'folder' is null
                        order by f.key collate "C"));
end;
$$;
comment on function runmoat.proposal is 'All that a task will execute if you approve it, beside what you gave it.';
