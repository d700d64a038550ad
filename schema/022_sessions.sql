-- Sessions, their cells, and live input.

alter type runmoat_private.request add attribute session uuid, add attribute interactive boolean;

-- Only a cell has a session_id. It gets its number, from 1, when it starts.
alter table runmoat_private.runs add column session_id uuid, add column cell int;
create index on runmoat_private.runs (session_id, cell) where session_id is not null;

-- True if an interpreter of the session ended during this cell, or before it. Otherwise null.
alter table runmoat_private.executions add column variables_lost boolean check (variables_lost);

-- In these two, the session_id of a session's own attempt is its run_id. A session that is queued has none.
alter table runmoat_private.queue add column session_id uuid;
create index on runmoat_private.queue (session_id, rank) where session_id is not null;
alter table runmoat_private.attempts add column session_id uuid;
create index on runmoat_private.attempts (session_id) where session_id is not null;

-- Each takes one of its principal's numbered places, so that two transactions cannot both take the last.
create table runmoat_private.open_sessions (
    run_id       uuid primary key,
    principal_id uuid not null,
    place        int not null,
    unique (principal_id, place)
);

-- Input that no worker has recorded yet. Users only insert here, so an open transaction blocks nobody.
create table runmoat_private.input_requests (
    id     bigint generated always as identity primary key,
    run_id uuid not null,
    bytes  bytea  -- null ends the input
);
create index on runmoat_private.input_requests (run_id, id);
