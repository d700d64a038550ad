-- Saving steps. The caller has locked the run's row.

-- The digest by which the audit log names a step. docs/formats.md specifies it.
create or replace function runmoat_private.step_digest(p_step runmoat_private.steps, p_salt bytea)
returns text language sql stable
return runmoat_private.salted_digest(p_salt, (
    select string_agg(runmoat_private.field(f.name, runmoat_private.utf8(f.value)), '' order by f.place)
      from unnest('{number, kind, outcome, model, prompt, reply, program, feedback, note, execution, prompt_tokens,
                    reply_tokens}'::text[],
                  array[p_step.number::text, p_step.kind, p_step.outcome, p_step.model, p_step.prompt, p_step.reply,
                        p_step.program::text, p_step.feedback, p_step.note, p_step.execution::text,
                        p_step.prompt_tokens::text, p_step.reply_tokens::text])
           with ordinality as f (name, value, place)));

-- The digest by which the audit log names a task, computed as for a step with the number 0.
create or replace function runmoat_private.task_digest(p_task text, p_options jsonb, p_salt bytea)
returns text language sql stable
return runmoat_private.step_digest(jsonb_populate_record(null::runmoat_private.steps, jsonb_build_object(
    'number', 0, 'kind', 'task', 'prompt', p_task, 'program', p_options)), p_salt);

create or replace function runmoat_private.last_step(p_run_id uuid)
returns runmoat_private.steps language sql stable
return (select s from runmoat_private.steps as s where s.run_id = p_run_id order by s.number desc limit 1);

create or replace function runmoat_private.announce_step(p_step runmoat_private.steps, p_kind text, p_text text)
returns void language plpgsql as $$
begin
    insert into runmoat_private.step_news
    select p_step.run_id, coalesce(max(n.number), 0) + 1, p_step.number, p_kind, p_text
      from runmoat_private.step_news as n where n.run_id = p_step.run_id;
    if p_kind <> 'reply' then
        delete from runmoat_private.step_news as n where n.run_id = p_step.run_id and n.kind = 'reply';
    end if;
    perform pg_notify('runmoat_output', '');
end;
$$;

create or replace function runmoat_private.begin_step(p_run_id uuid, p_kind text)
returns runmoat_private.steps language sql as $$
    insert into runmoat_private.steps (run_id, number, kind)
    values (p_run_id, coalesce((runmoat_private.last_step(p_run_id)).number, 0) + 1, p_kind) returning *
$$;

-- Stores the finished step with its outcome, and writes its audit event.
create or replace function runmoat_private.end_step(
    p_run runmoat_private.runs, p_step runmoat_private.steps, p_actor text, p_details jsonb default '{}')
returns void language plpgsql as $$
begin
    update runmoat_private.steps as s
       set (outcome, reply, program, feedback, note, prompt_tokens, reply_tokens, finished_at)
         = (p_step.outcome, p_step.reply, p_step.program, p_step.feedback, p_step.note, p_step.prompt_tokens,
            p_step.reply_tokens, clock_timestamp())
     where (s.run_id, s.number) = (p_run.id, p_step.number);
    perform runmoat_private.announce_step(p_step, 'ended', null);
    perform runmoat_private.append_event(p_run.id, 'step.finished', p_actor, jsonb_strip_nulls(
        p_details || jsonb_build_object('step', p_step.number, 'kind', p_step.kind, 'outcome', p_step.outcome,
                                        'model', p_step.model,
                                        'digest', runmoat_private.step_digest(p_step, p_run.salt))));
end;
$$;

-- Releases the task's lease and says when it is next due. Without p_at it is due from the time that it was submitted,
-- so tasks that are under way go before newer ones.
create or replace function runmoat_private.schedule_task(p_run runmoat_private.runs, p_at timestamptz default null)
returns void language plpgsql as $$
begin
    update runmoat_private.task_queue as q set due_at = coalesce(p_at, p_run.queued_at), lease = null
     where q.run_id = p_run.id;
    if p_at is null then
        perform pg_notify('runmoat_task', '');
    end if;
end;
$$;
