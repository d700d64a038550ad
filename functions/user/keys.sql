create or replace function runmoat_private.new_secret(p_prefix text)
returns text language sql
return p_prefix || encode(runmoat_private.random_bytes(32), 'hex');

create or replace function runmoat.create_key(name text default null, lifetime interval default null)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_principal_id uuid := runmoat_private.acting_principal();
    v_parent runmoat_private.credentials := runmoat_private.presented_credential();
    v_identity_id constant uuid := v_parent.identity_id;
    v_secret text := runmoat_private.new_secret('rmk_');
    v_id uuid;
begin
    if octet_length(name) > 100 or lifetime not between interval '1 ms' and interval '100 years' then
        perform runmoat_private.reject(
            'bad_key', 'a key''s name may be 100 bytes long, and its lifetime up to 100 years',
            'Leave the lifetime out for a key that lasts until it is revoked.');
    elsif (select count(*) from runmoat_private.credentials as c
            where c.principal_id = v_principal_id and c.kind = 'key' and c.revoked_at is null
              and c.expires_at > now()) >= 1000 then
        raise exception 'you have reached the limit of 1000 keys'
            using errcode = 'configuration_limit_exceeded', constraint = 'too_many_keys', hint = 'Revoke some.';
    end if;
    -- A key outlasts the sign-in in which it was made, but not the link of the identity that signed in.
    if v_parent.kind = 'session' then
        v_parent := null;
    end if;
    insert into runmoat_private.credentials
           (kind, principal_id, parent_id, identity_id, name, secret_sha256, expires_at)
    values ('key', v_principal_id, v_parent.id, v_identity_id, coalesce(name, ''),
            sha256(runmoat_private.utf8(v_secret)), least(now() + lifetime, v_parent.expires_at, 'infinity'))
    returning id into v_id;
    perform runmoat_private.record_action('key.created', jsonb_build_object('key', v_id));
    return v_secret;
end;
$$;
comment on function runmoat.create_key is 'Makes an API key that acts as you. Only its hash is kept.';

create or replace function runmoat.revoke_key(key_id uuid)
returns boolean language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
declare
    v_principal_id uuid := runmoat_private.acting_principal();
begin
    if not exists (select from runmoat_private.credentials as c
                    where c.id = key_id
                      and (c.principal_id = v_principal_id or runmoat_private.caller_has('runmoat_admin'))) then
        raise exception 'you have no key with id %', coalesce(key_id::text, 'null')
            using errcode = 'no_data_found', constraint = 'no_key', hint = 'runmoat.keys lists them.';
    elsif not exists (select from runmoat_private.credentials as c where c.id = key_id and c.revoked_at is null) then
        return false;
    end if;
    -- Write the event before revoking: the key may be the one that the caller is using.
    perform runmoat_private.record_action('key.revoked', jsonb_build_object('key', key_id));
    with recursive family (id) as (
        select key_id
        union
        select c.id from runmoat_private.credentials as c join family as f on c.parent_id = f.id)
    update runmoat_private.credentials as c set revoked_at = now()
     where c.id in (select id from family) and c.revoked_at is null;
    return true;
end;
$$;
comment on function runmoat.revoke_key is 'Ends a key, and every key and token that was made with it.';

create or replace view runmoat.keys with (security_barrier) as
select c.id, c.name, p.name as principal, c.parent_id, c.created_at, nullif(c.expires_at, 'infinity') as expires_at,
       c.revoked_at
  from runmoat_private.credentials as c join runmoat_private.principals as p on p.id = c.principal_id
 where c.kind = 'key'
   and (c.principal_id = (select runmoat_private.caller())
        or (select runmoat_private.caller_has('runmoat_admin') or runmoat_private.caller_has('runmoat_auditor')));
comment on view runmoat.keys is 'API keys, without their secrets.';
