/* Who is calling. A token is checked in the catalog, and then trusted for a few seconds. */
#ifndef TARN_SERVICE_TOKENS_H
#define TARN_SERVICE_TOKENS_H

#include "server/catalog/names.h"
#include "server/catalog/request.h"

#define TARN_TOKEN_HASH_BYTES 32
#define TARN_TOKENS_REMEMBERED 256

typedef struct {
    uint8_t bytes[TARN_TOKEN_HASH_BYTES];
} tarn_token_hash;

/* Start from {0}. Private. */
typedef struct {
    struct tarn_known_token {
        tarn_token_hash hash;
        int64_t check_after_ms;
        int64_t trust_until_ms;
        char principal[TARN_NAME_MAX_BYTES + 1];
    } known[TARN_TOKENS_REMEMBERED];
} tarn_tokens;

tarn_token_hash tarn_token_digest(const char *token);

/* A step: sets the request's principal and goes on with `next`, now or after a round. */
tarn_status tarn_tokens_authenticate(tarn_tokens *tokens, tarn_request *request, tarn_step next,
                                     tarn_error *err);

#endif
