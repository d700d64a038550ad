create or replace function runmoat_private.chain_has_value(p_chain_id uuid, p_path jsonpath, p_value text)
returns boolean language plpgsql stable as $$
begin
    -- strpos only spares parsing as JSON the many bodies that cannot match.
    return exists (select from runmoat_private.events as e
                    where e.chain_id = p_chain_id
                      and case when strpos(lower(e.body), lower(btrim(to_json(p_value)::text, '"'))) > 0
                               then jsonb_path_exists(e.body::jsonb, p_path, jsonb_build_object('x', p_value)) end);
end;
$$;

-- since and until select single events; every other filter selects whole chains. The cursor is an event's index in the
-- Merkle log, which only grows, so paging by it misses nothing that commits late. Events that are not yet sealed have
-- no cursor. They come last, and are left out if after is given.
create or replace function runmoat.search_audit(
    since timestamptz default null, until timestamptz default null, principal text default null,
    credential text default null, client inet default null, worker uuid default null, image text default null,
    package text default null, source_sha256 text default null, run uuid default null, after bigint default null,
    max_rows int default 1000)
returns table (cursor bigint, run_id uuid, chain_id uuid, number int, at timestamptz, kind text, actor text,
               detail jsonb, body text, previous_hash text, hash text)
language plpgsql stable security definer
set search_path = pg_catalog, pg_temp set jit = off set plan_cache_mode = force_custom_plan as $$
declare
    v_caller uuid := runmoat_private.caller();
    v_all boolean := runmoat_private.caller_has('runmoat_auditor');
    v_principals text[] := array(select p.id::text from runmoat_private.principals as p
                                  where principal in (p.name, p.id::text));
begin
    if max_rows is null or max_rows not between 1 and 100000 or source_sha256 !~* '^[0-9a-f]{64}$' then
        perform runmoat_private.reject(
            'bad_filter', 'max_rows must be from 1 to 100000, and source_sha256 64 hex digits',
            'Page on with after => the last cursor.');
    end if;
    return query
    select l.index, r.id, e.chain_id, e.number, e.at, e.kind, e.actor, e.body::jsonb, e.body,
           encode(e.previous_hash, 'hex'), encode(e.hash, 'hex')
      from (select s.index, s.chain_id, s.number from runmoat_private.leaves as s where s.index > coalesce(after, -1)
            union all
            select null, u.chain_id, u.number from runmoat_private.unsealed as u where after is null) as l
      join runmoat_private.events as e using (chain_id, number)
      join runmoat_private.chains as c on c.id = e.chain_id
      left join runmoat_private.runs as r on r.id = e.chain_id
     where (v_all or c.owner_id = v_caller)
       and (since is null or e.at >= since) and (until is null or e.at < until)
       and (run is null or c.id = run or runmoat_private.chain_has_value(c.id, '$.run ? (@ == $x)', run::text))
       and (principal is null or c.owner_id::text = any (v_principals)
            or (r.id is null and e.body::jsonb ->> 'principal' = any (v_principals)))
       and (credential is null or runmoat_private.chain_has_value(c.id, '$.login ? (@ == $x)', credential))
       and (client is null or exists (select from runmoat_private.events as f
                                       where (f.chain_id, f.number) = (c.id, 1)
                                         and (f.body::jsonb ->> 'client')::inet <<= client))
       and (worker is null or exists (select from runmoat_private.events as f
                                       where f.chain_id = c.id and f.actor = 'worker:' || worker))
       and (image is null or runmoat_private.chain_has_value(c.id, '$.image ? (@ starts with $x)',
                                                        regexp_replace(image, '^(sha256:)?', 'sha256:')))
       and (package is null or exists (
               select from runmoat_private.events as f, cast(f.body as jsonb) as b, lateral (
                   select jsonb_array_elements_text(b -> 'packages')
                   union all select (i ->> 'name') || '==' || (i ->> 'version')
                       from jsonb_array_elements(b -> 'installed') as i
               ) as p (spec)
                where f.chain_id = c.id
                  and translate(lower(package), '_.', '--') in (translate(lower(p.spec), '_.', '--'),
                                                                translate(lower(split_part(p.spec, '==', 1)), '_.',
                                                                    '--'))))
       and (search_audit.source_sha256 is null
            or c.id in (select x.run_id from runmoat_private.executions as x
                         where x.source_sha256 = decode(search_audit.source_sha256, 'hex')))
     order by l.index, e.at, e.number
     limit max_rows;
end;
$$;
comment on function runmoat.search_audit is 'The audit events that you may read and that match, in the log''s order.';
