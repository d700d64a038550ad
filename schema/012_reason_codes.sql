-- Codes, for programs to read, beside the sentences that are for people.

-- Null for a run or an execution that ended before this migration: its event has none, and the two must agree.
alter table runmoat_private.runs add reason_code text;
alter table runmoat_private.executions add reason_code text;

alter table runmoat_private.changes add reason_code text;
update runmoat_private.changes
   set reason_code = case when reason like 'It is a symbolic link%' then 'link'
                          when reason like 'It is a pipe%' then 'not_a_file'
                          when reason like 'It goes past%' then 'path_too_long'
                          when reason like '%(files_bytes).' then 'over_files_bytes'
                          when reason like '%(files_count).' then 'over_files_count'
                          else 'bad_name' end
 where reason is not null;

-- A refusal's "code" is a SQLSTATE, which says only what class of mistake it was.
alter type runmoat_private.refusal add attribute reason_code text;
