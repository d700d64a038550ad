-- Whether the run's tokens are held by somebody outside runmoat. Such a run closes when its last token expires.
alter table runmoat_private.open_runs add tokens_handed_out boolean not null default false;
update runmoat_private.open_runs as o set tokens_handed_out = true
  from runmoat_private.runs as r where r.id = o.run_id and r.kind = 'delegated';
