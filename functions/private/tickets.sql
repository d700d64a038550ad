-- Tickets, which prove to a worker that an execution was admitted, and the limits that they carry.
--
-- Only a ticket's signature is stored. The rest is written out again for each claim, from the rows as they then are, so
-- a row that has changed gives a ticket that the worker refuses.

-- A JWT without its signature.
create or replace function runmoat_private.unsigned_jwt(p_key_id int, p_claims text)
returns text language sql stable
return runmoat_private.base64url(runmoat_private.utf8('{"alg":"HS256","typ":"JWT","kid":"' || p_key_id::text || '"}'))
    || '.' || runmoat_private.base64url(runmoat_private.utf8(p_claims));

create or replace function runmoat_private.sign_jwt(p_claims jsonb, p_key_id int, p_secret bytea)
returns text language sql stable
return (select u || '.' || runmoat_private.base64url(runmoat_private.hmac_sha256(runmoat_private.utf8(u), p_secret))
          from runmoat_private.unsigned_jwt(p_key_id, (p_claims || '{"iss": "runmoat"}')::text) as u);

-- Signatures are stored for queued executions, so this text must not change for one that is already queued.
create or replace function runmoat_private.unsigned_ticket(
    p_key_id int, p_job_digest bytea, p_run_id uuid, p_execution_id uuid, p_principal_id uuid, p_limits text,
    p_isolation text, p_tenant_id uuid)
returns text language sql stable
return runmoat_private.unsigned_jwt(
    p_key_id,
    '{"aud": "runmoat-worker", "iss": "runmoat", "job": "' || encode(p_job_digest, 'hex')
    || '", "run": "' || p_run_id::text || '", "sub": "' || p_execution_id::text || '", "limits": ' || p_limits
    || ', "isolation": "' || p_isolation || '", "principal": "' || p_principal_id::text
    || coalesce('", "tenant": "' || nullif(p_tenant_id, runmoat_private.no_tenant())::text, '') || '"}');

-- Signs the ticket for a run's current execution, with the newest key.
create or replace function runmoat_private.sign_ticket(
    p_run runmoat_private.runs, p_job_digest bytea, p_limits text, p_isolation text, out key_id int, out signature bytea)
language plpgsql stable as $$
declare
    v_secret bytea;
begin
    select k.id, k.secret into strict key_id, v_secret from runmoat_private.ticket_keys as k order by k.id desc limit 1;
    signature := runmoat_private.hmac_sha256(runmoat_private.utf8(runmoat_private.unsigned_ticket(
        key_id, p_job_digest, p_run.id, p_run.execution_id, p_run.principal_id, p_limits, p_isolation,
        runmoat_private.tenant_id(p_run.principal_id, p_run.tenant))), v_secret);
end;
$$;

create or replace function runmoat_private.ticket_of(
    p_execution runmoat_private.executions, p_principal_id uuid, p_limits text, p_isolation text, p_tenant_id uuid)
returns text language sql stable
return runmoat_private.unsigned_ticket(p_execution.ticket_key, p_execution.job_digest, p_execution.run_id,
                                       p_execution.id, p_principal_id, p_limits, p_isolation, p_tenant_id)
    || '.' || runmoat_private.base64url(p_execution.ticket_signature);

-- Of these limits, those that differ from the policy's; null if none does.
create or replace function runmoat_private.own_limits(p_limits jsonb, p_policy_limits jsonb)
returns jsonb language plpgsql stable as $$
begin
    return (select jsonb_object_agg(l.key, l.value) from jsonb_each(p_limits) as l
             where l.value is distinct from p_policy_limits -> l.key);
end;
$$;

-- An execution's limits, as JSON text.
create or replace function runmoat_private.admitted_limits(p_policy_limits text, p_own_limits jsonb)
returns text language sql immutable
return case when p_own_limits is null then p_policy_limits else (p_policy_limits::jsonb || p_own_limits)::text end;

create or replace function runmoat_private.limits_of(p_execution runmoat_private.executions)
returns jsonb language sql stable
return (select runmoat_private.admitted_limits(v.limits, p_execution.own_limits)::jsonb
          from runmoat_private.runs as r join runmoat_private.policy_versions as v on v.id = r.policy_version_id
         where r.id = p_execution.run_id);

-- The limits that a worker applied, once one has started the execution; until then, those that were admitted.
create or replace function runmoat_private.applied_limits(p_execution runmoat_private.executions)
returns jsonb language sql stable
return coalesce((select e.body::jsonb -> 'limits' from runmoat_private.whole_events as e
                  where e.chain_id = p_execution.run_id and e.kind = 'execution.started'
                    and e.body::jsonb ->> 'execution' = p_execution.id::text
                  order by e.number desc limit 1), runmoat_private.limits_of(p_execution));
