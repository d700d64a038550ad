/* Tickets: JWTs that the database signs. One proves that an execution was admitted, and alone gives its limits. */
#pragma once

#include "common/crypto.h"
#include "common/limits.h"

struct ticket_keys {
    struct buf *secrets;
    size_t count;
    int64_t newest_id;
};

enum isolation {
    ISOLATION_SANDBOX,
    ISOLATION_CONTAINER,
    ISOLATION_GVISOR
};

/* Named as the policy's rules are, after "session_". All 0 unless the ticket is a session's. */
struct session_limits {
    int64_t idle_ms, life_ms, lease_ms, idle_millicores;
};

struct ticket {
    char principal_id[UUID_SIZE];
    char owner_id[UUID_SIZE]; /* whose containers and compiled programs it may use: its tenant's id, or else its
                                 principal's */
    struct limits limits;
    int64_t cpu_timeout_ms; /* 0 if only the wall time is limited */
    int64_t max_run_ms;     /* for all the cases of a graded run; 0 for any other */
    struct session_limits session;
    enum isolation
        isolation; /* the least that it may be given; the strongest, if the ticket names one that is unknown */
};

/* What the database says of an execution, none of which is trusted until the ticket vouches for it. */
struct claim {
    char attempt_id[UUID_SIZE], execution_id[UUID_SIZE], run_id[UUID_SIZE];
    struct buf ticket, salt, job;
    int64_t key_id;       /* of the database's newest ticket key */
    int64_t cell;         /* its number in its session, or 0 */
    int64_t cell_before;  /* that of the latest cell that has a result from the session's sandbox, or 0 */
    bool was_crowded_out; /* an earlier attempt was killed for its worker's want of memory */
    struct buf evictions; /* JSON, as layer_set_get takes it; or empty */
};

void ticket_keys_add(struct ticket_keys *keys, int64_t id, struct span secret);
void ticket_keys_free(struct ticket_keys *keys);

/* Checks the signature, and that the ticket names this execution and these very job bytes. */
int ticket_verify(const struct ticket_keys *keys, const struct claim *claim, struct ticket *out, struct error *err);
