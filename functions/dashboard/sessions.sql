-- Viewer sessions, from a one-time link or from an identity that the dashboard has checked.

create or replace function runmoat_private.open_session(p_principal_id uuid, p_how text, p_client inet)
returns setof runmoat_private.session language plpgsql as $$
declare
    v_session constant runmoat_private.session := (
        runmoat_private.new_secret('rms_'), runmoat_private.new_secret('rmw_'), now() + interval '12 hours');
    v_id uuid;
begin
    if runmoat_private.is_suspended(p_principal_id) then
        return;
    end if;
    insert into runmoat_private.credentials (kind, principal_id, name, secret_sha256, write_sha256, expires_at)
    values ('session', p_principal_id, p_how, sha256(runmoat_private.utf8(v_session.secret)),
            sha256(runmoat_private.utf8(v_session.write_secret)), v_session.expires_at)
    returning id into v_id;
    perform runmoat_private.begin_chain(gen_random_uuid(), p_principal_id, 'session.opened', jsonb_build_object(
        'login', 'session:' || v_id, 'how', p_how, 'client', host(p_client)));
    return next v_session;
end;
$$;

create or replace function runmoat.sign_in_link()
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_principal_id constant uuid := runmoat_private.acting_principal();
    v_url constant text := (select d.url from runmoat_private.dashboard as d);
    v_code constant text := runmoat_private.new_secret('rml_');
begin
    -- A session would outlive the key's revocation.
    if runmoat_private.presented_secret() is not null then
        raise exception 'only a database login can make a sign-in link'
            using errcode = 'insufficient_privilege', hint = 'Connect to the database, without an API key.';
    elsif v_url is null then
        raise exception 'no dashboard has been started'
            using errcode = 'object_not_in_prerequisite_state', hint = 'Run "make up", or "runmoat dashboard".';
    end if;
    insert into runmoat_private.sign_in_links
    values (sha256(runmoat_private.utf8(v_code)), v_principal_id, now() + interval '15 minutes');
    return v_url || '/sign-in#' || v_code;
end;
$$;
comment on function runmoat.sign_in_link is 'A link that signs you in to the dashboard, once, within 15 minutes.';

create or replace function runmoat.link_identity(issuer text, subject text, principal text)
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
declare
    v_id constant uuid := runmoat_private.find_principal(principal);
begin
    insert into runmoat_private.identities values (issuer, subject, v_id, true)
    on conflict on constraint identities_pkey do update set principal_id = excluded.principal_id, linked = true;
    perform runmoat_private.record_action(
        'identity.linked', jsonb_build_object('issuer', issuer, 'subject', subject, 'principal', v_id));
end;
$$;
comment on function runmoat.link_identity is 'Lets an OIDC identity sign in as a principal.';

create or replace function runmoat_dashboard.announce(p_url text)
returns void language sql security definer set search_path = pg_catalog, pg_temp as $$
    insert into runmoat_private.dashboard (url) values (rtrim(p_url, '/'))
    on conflict (one) do update set url = excluded.url
$$;

-- No row for a code that is unknown, used or expired.
create or replace function runmoat_dashboard.redeem_link(p_code text, p_client inet)
returns setof runmoat_private.session language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_principal_id uuid;
begin
    delete from runmoat_private.sign_in_links as l where l.expires_at <= now();
    delete from runmoat_private.sign_in_links as l where l.code_sha256 = sha256(runmoat_private.utf8(p_code))
    returning l.principal_id into v_principal_id;
    if found then
        return query select * from runmoat_private.open_session(v_principal_id, 'link', p_client);
    end if;
end;
$$;

-- No row unless the identity is admitted by the dashboard's setting, or an administrator has linked it.
create or replace function runmoat_dashboard.sign_in(
    p_issuer text, p_subject text, p_name text, p_admitted boolean, p_client inet)
returns setof runmoat_private.session language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    v_identity runmoat_private.identities;
begin
    select i.* into v_identity from runmoat_private.identities as i where (i.issuer, i.subject) = (p_issuer, p_subject);
    if not coalesce(p_admitted or v_identity.linked, false) then
        return;
    elsif not found then
        v_identity := (p_issuer, p_subject, gen_random_uuid(), false);
        perform runmoat_private.add_principal(v_identity.principal_id, 'oidc:' || left(p_name, 200));
        insert into runmoat_private.identities values (v_identity.*);
    end if;
    return query select * from runmoat_private.open_session(v_identity.principal_id, 'oidc', p_client);
end;
$$;

create or replace function runmoat_dashboard.sign_out(p_secret text)
returns void language sql security definer set search_path = pg_catalog, pg_temp as $$
    update runmoat_private.credentials as c set revoked_at = now()
     where c.secret_sha256 = sha256(runmoat_private.utf8(p_secret)) and c.kind = 'session' and c.revoked_at is null
$$;
