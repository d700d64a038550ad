-- Tasks for the built-in agent. Lock order: runs, then task_queue.

do $$
begin
    if to_regrole('runmoat_agent') is null then
        create role runmoat_agent nologin;
    end if;
end;
$$;
create schema runmoat_agent;
comment on schema runmoat_agent is 'The functions that agents call.';

create table runmoat_private.tasks (
    run_id  uuid primary key references runmoat_private.runs,
    task    text not null,
    options jsonb not null  -- entry, files, packages and approve; perhaps tests, hint, plan and from
);

create table runmoat_private.steps (
    run_id        uuid not null references runmoat_private.runs,
    number        int not null,
    kind          text not null,
    outcome       text,
    model         text,
    prompt        text,
    reply         text,
    program       jsonb,  -- {files, packages}: the text of every file that a model has written so far
    feedback      text,   -- what the model is to be told of this step
    note          text,   -- what a person is told
    execution     int,
    prompt_tokens int,
    reply_tokens  int,
    tries         int not null default 0,
    started_at    timestamptz not null default clock_timestamp(),
    finished_at   timestamptz,
    primary key (run_id, number),
    check ((outcome is null) = (finished_at is null))
);

-- What viewers are sent, in order. The pieces of a reply go when its step ends, and has the whole.
create table runmoat_private.step_news (
    run_id uuid not null,
    number int not null,
    step   int not null,
    kind   text not null check (kind in ('began', 'reply', 'ended')),
    text   text,
    primary key (run_id, number)
);

-- A row for each task that has not ended. A lease lasts for one turn: up to and including one call of a model.
create table runmoat_private.task_queue (
    run_id       uuid primary key,
    principal_id uuid not null,
    due_at       timestamptz not null,  -- when its lease runs out; infinity while an execution or its owner is awaited
    lease        uuid unique
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
create index on runmoat_private.task_queue (principal_id, due_at);

-- Users only insert here, as with cancels.
create table runmoat_private.decisions (
    run_id     uuid not null,
    step       int not null,
    approved   boolean not null,
    note       text,
    caller     jsonb not null,
    decided_at timestamptz not null default clock_timestamp()
);
create index on runmoat_private.decisions (run_id, step);

create table runmoat_private.agents (
    id      uuid primary key,
    seen_at timestamptz not null
) with (fillfactor = 10);

-- What the transitions and the prompts go by.
create type runmoat_private.standing as (
    escalated boolean, failures int, sent_back int, overflows int, program jsonb, plan text);
