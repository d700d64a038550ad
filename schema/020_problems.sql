-- Problems, and what grading adds to a request and to an execution.

-- One version of a problem. A row with no version holds cases that were stored ahead of the version that will use them.
create table runmoat_private.problems (
    id           uuid primary key,
    principal_id uuid not null,
    name         text collate "C" not null,
    version      int,
    salt         bytea,  -- null once it is deleted; the row stays, so that its number is never given again
    created_at   timestamptz not null,
    unique (principal_id, name, version)
);

-- A version's bytes. docs/formats.md specifies them.
create table runmoat_private.problem_pieces (
    problem_id uuid not null,
    number     int not null,
    blob_id    bigint not null,
    primary key (problem_id, number)
);
create index on runmoat_private.problem_pieces (blob_id);

-- A problem on its way into a job or a version: the blobs that have its pieces, or else the pieces themselves.
create type runmoat_private.problem as (id uuid, spec jsonb, blob_ids bigint[], pieces bytea[]);

alter type runmoat_private.request
    add attribute grade jsonb, add attribute problem text, add attribute problem_version int;

alter table runmoat_private.executions
    add column problem_id uuid, add column verdict text, add column score numeric, add column judged_outside boolean;
