-- A task's program: the files that it was given, with what models have written laid over them.

create or replace function runmoat_private.tests_path(p_language text)
returns text language sql immutable
return case p_language when 'python' then 'test_task.py' when 'javascript' then 'task.test.js'
                       when 'cpp' then 'test_task.cpp' else 'task.bats' end;

-- Tests may be bare assertions. They get what they lack: the program's names, and the form that the runner counts.
create or replace function runmoat_private.tests_file(p_language text, p_entry text, p_tests text)
returns text language plpgsql immutable as $$
declare
    v_stem constant text := regexp_replace(p_entry, '\.\w+$', '');
    v_module constant text := replace(v_stem, '/', '.');
begin
    case p_language
    when 'python' then
        return concat(
            case when v_module ~ '^[\w.]+$' and p_tests !~ ('(?n)^\s*(from|import)\s+(__future__|' || v_module || ')\M')
                 then format(e'from %s import *\n', v_module) end,
            p_tests, case when p_tests !~ '\mdef test' then e'\n\n\ndef test_reached_the_end():\n    pass\n' end);
    when 'javascript' then
        return case when p_tests ~ '(?n)^import\M' then concat(
                        p_tests, case when p_tests !~ 'node:test'
                                      then e'\n;(await import("node:test")).test("reached the end", () => {});\n' end)
                    else concat(
                        case when p_entry is not null
                             then format('Object.assign(globalThis, require(%s)); ', to_json('./' || p_entry)) end,
                        e'globalThis.assert = require("node:assert");\n', p_tests,
                        case when p_tests !~ 'node:test'
                             then e'\n;require("node:test")("reached the end", () => {});\n' end) end;
    when 'cpp' then
        return concat(
            case when strpos(p_tests, to_json(p_entry)::text) = 0
                 then format(e'#define main main_of_the_program\n#include %s\n#undef main\n', to_json(p_entry)) end,
            e'#undef NDEBUG\n#include <cassert>\n',
            case when p_tests ~ '\mmain\s*\(|gtest' then p_tests else format(e'int main() {\n%s\n}\n', p_tests) end);
    else
        return case when p_tests ~ '@test' then p_tests
                    else concat(e'@test "tests" {\n', 'source ''./' || replace(p_entry, '''', '''\''''') || e'''\n',
                                p_tests, e'\n}\n') end;
    end case;
end;
$$;

-- In the form of the argument "files". An edited file keeps its mode.
create or replace function runmoat_private.workspace_of(p_options jsonb, p_program jsonb)
returns jsonb language sql stable
return (p_options -> 'files') || coalesce(
    (select jsonb_object_agg(f.key, jsonb_build_object(
                'text', f.value, 'executable', coalesce(p_options -> 'files' -> f.key -> 'executable', 'false')))
       from jsonb_each(p_program -> 'files') as f), '{}');

create or replace function runmoat_private.source_of(p_options jsonb, p_program jsonb)
returns text language sql immutable
return coalesce(p_program -> 'files' ->> (p_options ->> 'entry'),
                p_options -> 'files' -> (p_options ->> 'entry') ->> 'text');

-- Those that a model may read and edit.
create or replace function runmoat_private.text_files(p_options jsonb, p_program jsonb)
returns table (path text, content text) language sql stable as $$
    select f.key, f.value ->> 'text' from jsonb_each(runmoat_private.workspace_of(p_options, p_program)) as f
     where f.value ? 'text'
$$;

create or replace function runmoat_private.request_for(
    p_language text, p_options jsonb, p_program jsonb, p_lint boolean)
returns runmoat_private.request language plpgsql stable as $$
declare
    v_source constant text := runmoat_private.source_of(p_options, p_program);
    v_request runmoat_private.request;
begin
    v_request.language := p_language;
    v_request.profile := 'debug';
    v_request.labels := '{}'::jsonb;
    v_request.priority := 0;
    v_request.files := runmoat_private.workspace_of(p_options, p_program);
    v_request.entry := case when v_source is not null then p_options ->> 'entry' end;
    v_request.mode := case when p_lint then 'lint'
                           when p_options ? 'tests' or runmoat_private.needs_test_runner(p_language, v_source)
                               then 'test'
                           else 'run' end;
    if not p_lint then
        v_request.packages := array(select jsonb_array_elements_text(
            (p_options -> 'packages') || coalesce(p_program -> 'packages', '[]')));
    end if;
    -- A project's pytest configuration must not leave out the tests that decide.
    if p_language = 'python' and v_request.mode = 'test' then
        v_request.args := array['-o', 'also_collect=' || case when p_options ? 'tests'
                                                              then runmoat_private.tests_path(p_language)
                                                              else v_request.entry end];
    end if;
    if p_options ? 'tests' and not p_lint then
        v_request.files := v_request.files || jsonb_build_object(
            runmoat_private.tests_path(p_language),
            runmoat_private.tests_file(p_language, v_request.entry, p_options ->> 'tests'));
    end if;
    return v_request;
end;
$$;

-- The execution that came closest: one that passed, or else the latest that got as far as running.
create or replace function runmoat_private.best_step(p_run_id uuid)
returns table (number int, execution_id uuid) language sql stable as $$
    select s.number, e.id
      from runmoat_private.steps as s
      join runmoat_private.executions as e on (e.run_id, e.number) = (s.run_id, s.execution)
     where s.run_id = p_run_id and s.kind = 'execute'
     order by s.outcome = 'passed' is true desc, e.status in ('succeeded', 'failed') desc,
              e.status in ('timed_out', 'out_of_memory', 'output_limit') desc, s.number desc
     limit 1
$$;

create or replace function runmoat_private.program_at(p_run_id uuid, p_step int)
returns jsonb language sql stable
return (select s.program from runmoat_private.steps as s
         where s.run_id = p_run_id and s.number <= p_step and s.program is not null order by s.number desc limit 1);

-- The best, once the task has ended; until then, or if none was executed, the latest.
create or replace function runmoat_private.program_of(p_run runmoat_private.runs)
returns jsonb language sql stable
return runmoat_private.program_at(p_run.id, coalesce(
    (select b.number from runmoat_private.best_step(p_run.id) as b where p_run.finished_at is not null), 2147483647));

-- For the view of runs, whose readers may call it: so it asks who they are.
create or replace function runmoat_private.task_source(p_run_id uuid)
returns text language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_run constant runmoat_private.runs := runmoat_private.find_run(p_run_id);
begin
    return (select runmoat_private.source_of(t.options, runmoat_private.program_of(v_run))
              from runmoat_private.tasks as t where t.run_id = p_run_id);
end;
$$;

-- What the models did to the files that the task was given. What the program did to its copy is no part of that.
create or replace function runmoat_private.task_changes(p_run runmoat_private.runs)
returns table (path text, change text, before bytea, after bytea, was_executable boolean, executable boolean,
               reason text)
language sql stable as $$
    select f.key, case when g.given is null then 'added' else 'modified' end, runmoat_private.file_content(g.given),
           runmoat_private.utf8(f.value), (g.given -> 'executable')::boolean,
           coalesce((g.given -> 'executable')::boolean, false), null
      from runmoat_private.tasks as t, jsonb_each_text(runmoat_private.program_of(p_run) -> 'files') as f,
           lateral (select t.options -> 'files' -> f.key) as g (given)
     where t.run_id = p_run.id and f.value is distinct from g.given ->> 'text'
     order by f.key collate "C"
$$;
