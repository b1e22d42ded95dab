#include "server/service/tokens.h"

#include "common/base/clock.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>

/* One call in each period waits for the check. The others go on, but not for ever. */
#define CHECK_PERIOD_MS 1000
#define TRUST_MS 3000

static const tarn_pg_statement PRINCIPAL = {"token_principal",
                                            "SELECT principal FROM token WHERE hash = $1::bytea"};

typedef struct {
    tarn_token_hash hash;
    struct tarn_known_token *slot;
    int64_t asked_ms;
    tarn_step next;
} token_check;

tarn_token_hash tarn_token_digest(const char *token)
{
    tarn_token_hash hash = {0};

    if (!SHA256((const uint8_t *)token, strlen(token), hash.bytes))
        abort();
    return hash;
}

static bool holds(const struct tarn_known_token *slot, const tarn_token_hash *hash)
{
    return CRYPTO_memcmp(&slot->hash, hash, sizeof *hash) == 0;
}

static tarn_status admit(tarn_request *request, const char *principal, tarn_step next,
                         tarn_error *err)
{
    request->principal = tarn_arena_string(request->arena, principal);
    return request->principal ? next(request, err) : tarn_fail_no_memory(err);
}

static tarn_status checked(tarn_request *request, tarn_error *err)
{
    const token_check *check = request->state;
    const tarn_pg_rows *rows = tarn_request_rows(request, 0);
    struct tarn_known_token *slot = check->slot;

    if (tarn_pg_row_count(rows) == 0) {
        if (holds(slot, &check->hash))
            slot->trust_until_ms = 0;
        return tarn_fail(err, TARN_UNAUTHENTICATED, "the daemon does not know this token");
    }
    slot->hash = check->hash;
    slot->check_after_ms = check->asked_ms + CHECK_PERIOD_MS;
    slot->trust_until_ms = check->asked_ms + TRUST_MS;
    snprintf(slot->principal, sizeof slot->principal, "%s", tarn_pg_get_text(rows, 0, 0));
    return admit(request, slot->principal, check->next, err);
}

tarn_status tarn_tokens_authenticate(tarn_tokens *tokens, tarn_request *request, tarn_step next,
                                     tarn_error *err)
{
    if (!*request->call->token)
        return tarn_fail(err, TARN_UNAUTHENTICATED,
                         "every call needs a token: send \"Authorization: Bearer TOKEN\"");

    tarn_token_hash hash = tarn_token_digest(request->call->token);
    struct tarn_known_token *slot = &tokens->known[hash.bytes[0] % TARN_TOKENS_REMEMBERED];
    int64_t now_ms = tarn_clock_steady_ms();

    if (holds(slot, &hash) && now_ms < slot->trust_until_ms) {
        if (now_ms < slot->check_after_ms)
            return admit(request, slot->principal, next, err);
        slot->check_after_ms = now_ms + CHECK_PERIOD_MS;
    }
    token_check *check = request->state = TARN_ARENA_NEW(request->arena, token_check, 1);
    if (!check)
        return tarn_fail_no_memory(err);
    *check = (token_check){hash, slot, now_ms, next};
    TARN_PG_QUEUE(request->session, &PRINCIPAL, tarn_pg_bytes(hash.bytes, sizeof hash.bytes));
    return tarn_request_await(request, checked);
}
