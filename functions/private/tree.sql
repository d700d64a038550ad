-- Reading the RFC 9162 Merkle tree. Nothing here is trusted: notaries and verifiers check what it gives them.

create or replace function runmoat_private.log_size()
returns bigint language plpgsql stable as $$
begin
    return coalesce((select l.index + 1 from runmoat_private.leaves as l order by l.index desc limit 1), 0);
end;
$$;

-- The hashes of the perfect subtrees that make up the leaves from p_from up to p_to, largest first.
create or replace function runmoat_private.subtrees(p_from bigint, p_to bigint)
returns bytea[] language plpgsql stable as $$
begin
    return array(select (select substring(l.nodes from 32 * level + 1 for 32) from runmoat_private.leaves as l
                          where l.index = p_from + ((p_to - p_from) >> level << level) - 1)
                   from generate_series(62, 0, -1) as level where (p_to - p_from) >> level & 1 = 1);
end;
$$;

create or replace function runmoat_private.range_hash(p_from bigint, p_to bigint)
returns bytea language plpgsql stable as $$
declare
    v_subtrees bytea[] := runmoat_private.subtrees(p_from, p_to);
    v_hash bytea := v_subtrees[cardinality(v_subtrees)];
begin
    for i in reverse cardinality(v_subtrees) - 1 .. 1 loop
        v_hash := sha256('\x01'::bytea || v_subtrees[i] || v_hash);
    end loop;
    return v_hash;
end;
$$;

-- The hashes that lead from a leaf to the root of the tree of p_size leaves, in hex, the leaf's sibling first.
create or replace function runmoat_private.inclusion_proof(p_index bigint, p_size bigint)
returns text[] language plpgsql stable as $$
declare
    v_proof text[] := '{}'::text[];
    v_from bigint := 0;
    v_to bigint := p_size;
    v_half bigint := 1::bigint << 62;
begin
    while v_to - v_from > 1 loop
        while v_half >= v_to - v_from loop
            v_half := v_half >> 1;
        end loop;
        if p_index < v_from + v_half then
            v_proof := encode(runmoat_private.range_hash(v_from + v_half, v_to), 'hex') || v_proof;
            v_to := v_from + v_half;
        else
            v_proof := encode(runmoat_private.range_hash(v_from, v_from + v_half), 'hex') || v_proof;
            v_from := v_from + v_half;
        end if;
    end loop;
    return v_proof;
end;
$$;
