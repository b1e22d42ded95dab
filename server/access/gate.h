/* The one place that authorizes: every call passes here before its method sees it. */
#ifndef TARN_ACCESS_GATE_H
#define TARN_ACCESS_GATE_H

#include "server/access/needs.h"
#include "server/catalog/request.h"

typedef struct tarn_gate tarn_gate;

/* What the gate made of a call. It lives in the call's arena. */
typedef struct tarn_admission {
    tarn_needs needs; /* also those of an administrator; none until the caller is known */
    bool is_admitted;

    /* Private. */
    tarn_step next;
    uint64_t generation;
    tarn_need **asked;
    size_t asked_count;
} tarn_admission;

TARN_CHECKED tarn_status tarn_gate_new(struct event_base *loop, tarn_pg_pool *pool, tarn_gate **out,
                                       tarn_error *err);
/* Every call has been answered. */
void tarn_gate_free(tarn_gate *gate);

/*
 * A step: identifies the caller, decodes the message if that is still to do, and goes on with
 * `next` if the method's rule is met. It may take a round of the request's session.
 */
tarn_status tarn_gate_admit(tarn_request *request, tarn_step next, tarn_error *err);

/* A step, after taking a right away: goes on once this daemon no longer honours it. */
tarn_status tarn_gate_catch_up(tarn_request *request, tarn_step next, tarn_error *err);

#endif
