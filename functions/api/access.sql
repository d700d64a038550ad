-- Who is asking, and whether they may.

-- For the rest of the transaction, the caller is whoever has the request's secret; with none, nobody.
create or replace function runmoat_api.set_credential(p_request jsonb)
returns void language plpgsql as $$
begin
    perform set_config('runmoat.secret', coalesce(nullif(p_request ->> 'secret', ''), '-'), true),
            set_config('runmoat.write_secret', coalesce(p_request ->> 'write_secret', ''), true),
            set_config('runmoat.client', coalesce(p_request ->> 'client', ''), true);
end;
$$;

-- The response has no status if the caller has one of the roles.
create or replace function runmoat_api.check_roles(p_roles text[])
returns runmoat_api.response language plpgsql stable as $$
declare
    v_role text;
begin
    foreach v_role in array p_roles loop
        if runmoat_private.caller_has(v_role) then
            return null;
        end if;
    end loop;
    if runmoat_private.presented_secret() is not null and runmoat_private.identity() is null then
        return runmoat_api.failure(
            401, 'bad_credential', 'the API key is missing, unknown, expired or revoked, or its login has ended',
            'Send "Authorization: Bearer KEY". "runmoat key create" makes a key.');
    elsif runmoat_private.is_suspended(runmoat_private.identity()) then
        return runmoat_api.failure(
            403, 'suspended', 'your principal is suspended', 'An administrator can reinstate it.');
    end if;
    return runmoat_api.failure(
        403, 'missing_role', format('this needs the role %s', array_to_string(p_roles, ' or ')),
        'Ask an administrator to grant it to you.');
end;
$$;
