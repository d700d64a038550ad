-- A task and its steps: reading and saving them. A caller that saves has locked the run's row.

create or replace view runmoat_private.step_texts as
select c.run_id, c.part as step, c.field, runmoat_private.text_of(c.bytes) as text
  from runmoat_private.content as c where c.execution = 0 and c.kind in ('task', 'step');

-- A task is stored as a step 0, with its text as the prompt and its options as the program.
create or replace view runmoat_private.tasks as
select t.run_id, t.text as task,
       (select o.text::jsonb from runmoat_private.step_texts as o
         where (o.run_id, o.step, o.field) = (t.run_id, 0, 'program')) as options
  from runmoat_private.step_texts as t where t.step = 0 and t.field = 'prompt';

-- "program" is {files, packages}: the text of every file that a model has written so far. "feedback" is what the model
-- is to be told of the step, and "note" what a person is told.
create or replace view runmoat_private.steps as
select s.run_id, s.number, s.kind, s.outcome, s.model,
       (select t.text from runmoat_private.step_texts as t
         where (t.run_id, t.step, t.field) = (s.run_id, s.number, 'prompt')) as prompt,
       (select t.text from runmoat_private.step_texts as t
         where (t.run_id, t.step, t.field) = (s.run_id, s.number, 'reply')) as reply,
       (select t.text::jsonb from runmoat_private.step_texts as t
         where (t.run_id, t.step, t.field) = (s.run_id, s.number, 'program')) as program,
       (select t.text from runmoat_private.step_texts as t
         where (t.run_id, t.step, t.field) = (s.run_id, s.number, 'feedback')) as feedback,
       (select t.text from runmoat_private.step_texts as t
         where (t.run_id, t.step, t.field) = (s.run_id, s.number, 'note')) as note,
       s.execution, s.prompt_tokens, s.reply_tokens, s.tries, s.started_at, s.finished_at
  from runmoat_private.step_states as s;

-- Stores a step's texts, in place of any that it had.
create or replace function runmoat_private.store_texts(p_step runmoat_private.steps)
returns void language sql as $$
    delete from runmoat_private.content as c
     where (c.run_id, c.execution, c.part) = (p_step.run_id, 0, p_step.number);
    insert into runmoat_private.content (run_id, execution, part, number, kind, field, bytes)
    select p_step.run_id, 0, p_step.number, row_number() over (order by t.place),
           case when p_step.number = 0 then 'task' else 'step' end, t.field, runmoat_private.utf8(t.text)
      from unnest('{prompt, reply, program, feedback, note}'::text[],
                  array[p_step.prompt, p_step.reply, p_step.program::text, p_step.feedback, p_step.note])
           with ordinality as t (field, text, place)
     where t.text is not null
$$;

-- The digest by which the audit log names a step whose texts are stored. docs/formats.md specifies it.
create or replace function runmoat_private.step_digest(p_step runmoat_private.steps, p_salt bytea)
returns text language sql stable
return runmoat_private.salted_digest(p_salt,
    runmoat_private.field('number', runmoat_private.utf8(p_step.number::text))
    || runmoat_private.field('kind', runmoat_private.utf8(p_step.kind))
    || runmoat_private.field('outcome', runmoat_private.utf8(p_step.outcome))
    || runmoat_private.field('model', runmoat_private.utf8(p_step.model))
    || (select coalesce(string_agg(p.piece, '' order by p.number), '') from runmoat_private.pieces as p
         where (p.run_id, p.execution, p.part) = (p_step.run_id, 0, p_step.number))
    || runmoat_private.field('execution', runmoat_private.utf8(p_step.execution::text))
    || runmoat_private.field('prompt_tokens', runmoat_private.utf8(p_step.prompt_tokens::text))
    || runmoat_private.field('reply_tokens', runmoat_private.utf8(p_step.reply_tokens::text)));

-- Stores a task, and returns its digest.
create or replace function runmoat_private.store_task(p_run runmoat_private.runs, p_task text, p_options jsonb)
returns text language plpgsql as $$
declare
    v_step runmoat_private.steps;
begin
    v_step.run_id := p_run.id;
    v_step.number := 0;
    v_step.kind := 'task';
    v_step.prompt := p_task;
    v_step.program := p_options;
    perform runmoat_private.store_texts(v_step);
    return runmoat_private.step_digest(v_step, p_run.salt);
end;
$$;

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

-- A task starts with its first step.
create or replace function runmoat_private.begin_step(p_run_id uuid, p_kind text)
returns runmoat_private.steps language plpgsql as $$
declare
    v_now constant timestamptz := clock_timestamp();
begin
    update runmoat_private.runs as r set status = 'running', started_at = v_now
     where r.id = p_run_id and r.status = 'queued';
    insert into runmoat_private.step_states (run_id, number, kind, started_at)
    select p_run_id, coalesce(max(s.number), 0) + 1, p_kind, v_now
      from runmoat_private.step_states as s where s.run_id = p_run_id;
    return runmoat_private.last_step(p_run_id);
end;
$$;

-- Stores the finished step with its outcome, and writes its audit event.
create or replace function runmoat_private.end_step(
    p_run runmoat_private.runs, p_step runmoat_private.steps, p_actor text, p_details jsonb default '{}')
returns void language plpgsql as $$
declare
    v_now constant timestamptz := clock_timestamp();
begin
    update runmoat_private.step_states as s
       set (outcome, prompt_tokens, reply_tokens, finished_at)
         = (p_step.outcome, p_step.prompt_tokens, p_step.reply_tokens, v_now)
     where (s.run_id, s.number) = (p_run.id, p_step.number);
    perform runmoat_private.store_texts(p_step);
    perform runmoat_private.announce_step(p_step, 'ended', null);
    perform runmoat_private.append_event(p_run.id, 'step.finished', p_actor, jsonb_strip_nulls(
        p_details || jsonb_build_object(
            'step', p_step.number, 'kind', p_step.kind, 'outcome', p_step.outcome, 'model', p_step.model,
            'digest', runmoat_private.step_digest(p_step, p_run.salt), 'tries', p_step.tries,
            'started_at', runmoat_private.microseconds(p_step.started_at),
            'cursors', array(select n.number from runmoat_private.step_news as n
                              where (n.run_id, n.step) = (p_run.id, p_step.number) order by n.number))), v_now);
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
