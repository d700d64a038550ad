create or replace function runmoat.set_policy(name text, rules jsonb)
returns jsonb language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
declare
    v_event jsonb;
begin
    if coalesce(name !~ '^[A-Za-z0-9][-\w.]{0,62}$', true) then
        perform runmoat_private.reject(format('%s is not a policy name', runmoat_private.quoted(name)),
                                       'Use up to 63 letters, digits, dots, dashes and underscores.');
    end if;
    v_event := runmoat_private.store_policy(name, rules);
    perform runmoat_private.record_action('policy.set', v_event);
    return v_event -> 'rules';
end;
$$;
comment on function runmoat.set_policy is 'Makes or replaces a policy, and returns it with the defaults filled in.';

-- The lock timeout is for a role whose very first transaction, which makes its principal, is still open.
create or replace function runmoat.assign_policy(principal text, policy text)
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
declare
    v_id uuid := runmoat_private.find_principal(principal);
begin
    if not exists (select from runmoat_private.policies as p where p.name = policy) then
        perform runmoat_private.reject(format('there is no policy %s', runmoat_private.quoted(policy)),
                                       'Make it with runmoat.set_policy; runmoat.policies lists them.');
    end if;
    update runmoat_private.principals as p set policy = assign_policy.policy where p.id = v_id;
    perform runmoat_private.record_action('policy.assigned',
                                          jsonb_build_object('principal', v_id, 'name', principal, 'policy', policy));
end;
$$;
comment on function runmoat.assign_policy is 'Gives a login role a policy, for the runs that it submits from now on.';

create or replace function runmoat.rotate_ticket_key()
returns int language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_id int;
begin
    insert into runmoat_private.ticket_keys default values returning id into v_id;
    perform runmoat_private.record_action('key.rotated', jsonb_build_object('purpose', 'ticket', 'key', v_id));
    return v_id;
end;
$$;
comment on function runmoat.rotate_ticket_key is 'Signs new tickets with a new key. Queued executions still run.';

create or replace function runmoat.rotate_token_key(revoke_tokens boolean default false)
returns int language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_id int;
begin
    insert into runmoat_private.token_keys default values returning id into v_id;
    -- No token lives longer than a day, so a key whose successor is older than that has signed none that is valid.
    delete from runmoat_private.token_keys as k
     where exists (select from runmoat_private.token_keys as later
                    where later.id > k.id and (revoke_tokens or later.created_at < now() - interval '25 hours'));
    perform runmoat_private.record_action(
        'key.rotated', jsonb_build_object('purpose', 'token', 'key', v_id, 'revoked', revoke_tokens));
    return v_id;
end;
$$;
comment on function runmoat.rotate_token_key is 'Signs new tokens with a new key; with revoke_tokens, ends the old.';
