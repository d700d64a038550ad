create or replace function runmoat.submit(
    language text, source text default null, stdin text default null, stdin_raw bytea default null,
    args text[] default null, timeout interval default null, memory_mb int default null, profile text default null,
    mode text default null, expected_stdout text default null, files jsonb default null, files_from uuid default null,
    entry text default null, packages text[] default null, labels jsonb default null, priority int default null,
    idempotency_key text default null, on_refusal text default null, dry_run jsonb default null,
    env jsonb default null, cpu_timeout interval default null, grade jsonb default null, problem text default null,
    problem_version int default null, session uuid default null, interactive boolean default null,
    tenant text default null, start_at timestamptz default null, after uuid default null, as_role uuid default null)
returns uuid language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_request runmoat_private.request;
    v_secret text;
    v_run_id uuid;
begin
    if on_refusal not in ('raise', 'record') then
        perform runmoat_private.reject(
            'bad_on_refusal', format('unknown on_refusal %s', runmoat_private.quoted(on_refusal)),
            'Use ''raise'' or ''record''.');
    end if;
    v_request.language := language;
    v_request.source := source;
    v_request.stdin := stdin;
    v_request.stdin_raw := stdin_raw;
    v_request.args := args;
    v_request.timeout := timeout;
    v_request.memory_mb := memory_mb;
    v_request.profile := profile;
    v_request.mode := mode;
    v_request.expected_stdout := expected_stdout;
    v_request.files_from := files_from;
    v_request.entry := entry;
    v_request.packages := packages;
    v_request.labels := labels;
    v_request.priority := priority;
    v_request.idempotency_key := idempotency_key;
    v_request.dry_run := dry_run;
    v_request.env := env;
    v_request.cpu_timeout := cpu_timeout;
    v_request.grade := grade;
    v_request.problem := problem;
    v_request.problem_version := problem_version;
    v_request.session := session;
    v_request.interactive := interactive;
    v_request.tenant := tenant;
    v_request.start_at := start_at;
    v_request.after := after;
    -- A key that the login has presented has no say in what another role submits.
    if as_role is not null then
        v_secret := runmoat_private.presented_secret();
        perform set_config('runmoat.secret', '', true);
    end if;
    v_run_id := runmoat_private.admit(
        case when as_role is null then runmoat_private.acting_principal() else runmoat_private.proven_principal(as_role) end,
        runmoat_private.with_defaults(v_request), on_refusal is not distinct from 'record', p_given => files);
    if v_secret is not null then
        perform set_config('runmoat.secret', v_secret, true);
    end if;
    return v_run_id;
end;
$$;
comment on function runmoat.submit is 'Queues a program as part of the current transaction, and returns the run''s id.';

create or replace function runmoat.cancel(run_id uuid)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_run runmoat_private.runs := runmoat_private.find_run(run_id, p_auditors_too => false);
begin
    perform runmoat_private.acting_principal();
    if v_run.finished_at is not null then
        return false;
    end if;
    if not exists (select from runmoat_private.cancel_requests as c where c.run_id = v_run.id) then
        insert into runmoat_private.cancel_requests (run_id, principal_id) values (v_run.id, v_run.principal_id);
    end if;
    perform pg_notify('runmoat_cancel', '');
    return true;
end;
$$;
comment on function runmoat.cancel is 'Asks for one of your runs to be stopped. False if it has already finished.';
