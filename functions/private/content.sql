-- The table "content", which has all that users give to a run and get from it, and the blobs that hold large files.
--
-- A new kind of content needs no code here, in erasure, in privileges or in the verifiers: insert its rows, and put
-- content_digests of their execution and part in the event that records them. docs/formats.md specifies the bytes.

create or replace function runmoat_private.blob_bytes(p_id bigint)
returns bytea language plpgsql stable strict as $$
begin
    return (select b.bytes from runmoat_private.blobs as b where b.id = p_id);
end;
$$;

-- Each row, with its bytes wherever they are kept. A query that leaves a column out does not read it.
create or replace view runmoat_private.content_rows as
select c.run_id, c.execution, c.part, c.kind, c.number, c.path_field, c.path, c.field, c.blob_id, c.stored_at,
       coalesce(c.bytes, (select b.bytes from runmoat_private.blobs as b where b.id = c.blob_id)) as bytes,
       coalesce(length(c.bytes), (select length(b.bytes) from runmoat_private.blobs as b where b.id = c.blob_id))
           as size,
       c.bytes as inline_bytes,
       case when c.blob_id is not null then (select b.sha256 from runmoat_private.blobs as b where b.id = c.blob_id) end
           as blob_sha256,
       c.attributes
  from runmoat_private.content as c;

-- Each row's share of its kind's digest, and of the digest "layout". A blob is named by its SHA-256, so passing it on
-- to another run never reads it.
--
-- Aggregates read this in the primary key's order, from a sorted subquery. An ORDER BY in each aggregate would sort the
-- bytes themselves, for each run of a batch.
create or replace view runmoat_private.pieces as
select c.run_id, c.execution, c.part, c.kind, c.number, c.field,
       case when c.field is null then c.bytes
            else runmoat_private.field(c.path_field, runmoat_private.utf8(c.path))
                 || runmoat_private.field(c.field, c.bytes)
                 || case when c.blob_id is null then '' else
                        (select runmoat_private.field(c.field || '_sha256', b.sha256)
                           from runmoat_private.blobs as b where b.id = c.blob_id) end
                 || runmoat_private.field('attributes', runmoat_private.utf8(c.attributes::text)) end as piece,
       concat(c.kind, ' ', c.number, ' ', c.field, ' ', length(c.bytes), ' ',
              runmoat_private.microseconds(c.stored_at), e'\n') as layout
  from runmoat_private.content as c;

-- The digest of each kind that has rows, and "layout", which covers how they are divided and when they were stored.
-- Null if there are no rows. It returns a table of one row so that the planner inlines it in a query over a batch.
create or replace function runmoat_private.content_digests(p_run_id uuid, p_execution int, p_part int, p_salt bytea)
returns table (digests jsonb) language sql stable as $$
    select jsonb_object(array_agg(k.kind) || 'layout'::text,
                        array_agg(runmoat_private.salted_digest(p_salt, k.bytes))
                        || runmoat_private.salted_digest(p_salt, runmoat_private.utf8(string_agg(k.layout, ''))))
      from (select p.kind, string_agg(p.piece, '') as bytes, string_agg(p.layout, '') as layout
              from (select * from runmoat_private.pieces as s
                     where s.run_id = p_run_id and s.execution = p_execution and s.part = p_part
                     order by s.kind, s.number) as p
             group by p.kind order by p.kind) as k
    having count(*) > 0
$$;

-- Whether a file of this size is kept as a blob. A smaller one costs less to store again than to share.
create or replace function runmoat_private.is_large(p_size int)
returns boolean language sql immutable
return p_size >= 65536;

-- Returns the id of a blob of the principal's with these bytes, which is stored if there is none. The blob stays locked
-- against erasure until the transaction ends. One that is being erased is passed over, so this never waits.
-- Pass p_sha256 if it is known.
create or replace function runmoat_private.store_blob(p_principal_id uuid, p_bytes bytea, p_sha256 bytea default null)
returns bigint language plpgsql as $$
declare
    v_sha256 constant bytea := coalesce(p_sha256, sha256(p_bytes));
    v_id bigint;
begin
    select b.id into v_id from runmoat_private.blobs as b
     where b.principal_id = p_principal_id and b.sha256 = v_sha256 limit 1 for key share skip locked;
    if not found then
        insert into runmoat_private.blobs (principal_id, sha256, bytes) values (p_principal_id, v_sha256, p_bytes)
        returning id into v_id;
    end if;
    return v_id;
end;
$$;

-- The same, for a blob that is already held. Its bytes are read only if it is being erased, or is another principal's.
-- Null if it is gone.
create or replace function runmoat_private.share_blob(p_principal_id uuid, p_id bigint)
returns bigint language plpgsql as $$
begin
    perform from runmoat_private.blobs as b where (b.id, b.principal_id) = (p_id, p_principal_id)
        for key share skip locked;
    if found then
        return p_id;
    end if;
    return (select runmoat_private.store_blob(p_principal_id, b.bytes, b.sha256)
              from runmoat_private.blobs as b where b.id = p_id);
end;
$$;
