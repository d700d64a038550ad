-- Writing to the audit log.

create or replace function runmoat_private.event_hash(p_event runmoat_private.events)
returns bytea language sql stable
return sha256(
    runmoat_private.sized('runmoat.event.1'::bytea)
    || uuid_send(p_event.chain_id)
    || int8send(p_event.number)
    || int8send((extract(epoch from p_event.at) * 1000000)::bigint)
    || runmoat_private.sized(runmoat_private.utf8(p_event.kind))
    || runmoat_private.sized(runmoat_private.utf8(p_event.actor))
    || runmoat_private.sized(runmoat_private.utf8(p_event.body))
    || p_event.previous_hash);

create or replace function runmoat_private.chain_origin()
returns bytea language sql immutable
return decode(repeat('00', 32), 'hex');

create or replace function runmoat_private.append_event(p_chain_id uuid, p_kind text, p_actor text, p_body jsonb)
returns void language plpgsql as $$
begin
    insert into runmoat_private.events (chain_id, kind, actor, body)
    values (p_chain_id, p_kind, p_actor, p_body::text);
end;
$$;

create or replace function runmoat_private.begin_chain(p_chain_id uuid, p_owner_id uuid, p_kind text, p_body jsonb)
returns void language plpgsql as $$
begin
    insert into runmoat_private.events (chain_id, kind, actor, body)
    values (p_chain_id, p_kind, coalesce('principal:' || p_owner_id, 'installer'), p_body::text);
end;
$$;

-- Gives a new event its number and hashes. It locks the chain's row in "chains", so a second writer waits, or under
-- REPEATABLE READ fails. Two events that still get the same number (in a chain that has no row yet, or within one
-- statement) violate the events' primary key. So a chain cannot fork.
create or replace function runmoat_private.link_event()
returns trigger language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
    if num_nonnulls(new.number, new.at, new.previous_hash, new.hash) > 0 then
        raise exception 'an audit event''s number, time and hashes are assigned, not supplied'
            using errcode = 'insufficient_privilege', constraint = 'append_only',
                  hint = 'To restore a database, restore the schema and the data together into an empty one.';
    end if;
    select c.length + 1, c.head into new.number, new.previous_hash
      from runmoat_private.chains as c where c.id = new.chain_id for no key update;
    if not found then
        new.number := 1;
        new.previous_hash := runmoat_private.chain_origin();
    end if;
    new.at := clock_timestamp();
    new.hash := runmoat_private.event_hash(new);
    return new;
end;
$$;

-- Updates each chain's length and head hash, once for all the events of a statement. A chain that a principal began is
-- owned by that principal, who may then read it.
create or replace function runmoat_private.move_heads()
returns trigger language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
    insert into runmoat_private.chains (id, owner_id, length, head)
    select e.chain_id, case when starts_with(e.actor, 'principal:') then split_part(e.actor, ':', 2)::uuid end,
           e.number, e.hash
      from linked as e
    on conflict (id) do update set length = excluded.length, head = excluded.head;
    insert into runmoat_private.unsealed (chain_id, number) select e.chain_id, e.number from linked as e;
    return null;
end;
$$;

create or replace function runmoat_private.refuse_change()
returns trigger language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
    raise exception '% on % is not allowed: it is part of the audit record', tg_op, tg_table_name
        using errcode = 'insufficient_privilege', constraint = 'append_only';
end;
$$;
