/* Who is calling, and whether what the daemon remembers of rights still holds (A3, A4). */
#ifndef TARN_ACCESS_CALLERS_H
#define TARN_ACCESS_CALLERS_H

#include "server/catalog/request.h"

typedef struct tarn_callers tarn_callers;

typedef struct {
    uint8_t bytes[32];
} tarn_token_hash;

tarn_token_hash tarn_token_digest(const char *token);

TARN_CHECKED tarn_status tarn_callers_new(struct event_base *loop, tarn_pg_pool *pool,
                                          tarn_callers **out, tarn_error *err);
/* Nobody may be waiting. */
void tarn_callers_free(tarn_callers *self);

/* Goes up whenever somebody may have lost a right. */
uint64_t tarn_callers_generation(const tarn_callers *self);

/* Both are steps that go on with `next`, now or later, and leave the request's session alone. */

/* Sets the request's principal, viewer and is_administrator. */
tarn_status tarn_callers_identify(tarn_callers *self, tarn_request *request, tarn_step next,
                                  tarn_error *err);
/* Waits until this daemon has heard of every change made so far. */
tarn_status tarn_callers_catch_up(tarn_callers *self, tarn_request *request, tarn_step next,
                                  tarn_error *err);

#endif
