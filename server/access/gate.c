#include "server/access/gate.h"

#include "server/access/callers.h"
#include "server/access/memo.h"
#include "server/access/rules.h"

#include <stdlib.h>

#define MAX_ASKED 100000

static const tarn_pg_statement AUTHORIZE = {
    "authorize", "SELECT authorize($1::text, need, level::access_level, id, name)"
                 " FROM unnest($2::text[], $3::text[], $4::int8[], $5::text[])"
                 " WITH ORDINALITY n (need, level, id, name, i) ORDER BY i"};

struct tarn_gate {
    tarn_callers *callers;
    const tarn_rule **rules; /* by the method's index; NULL where it has none */
    tarn_memo met;           /* needs, by principal. Refusals are never remembered. */
    uint64_t generation;     /* of `met` */
    tarn_builder key;
};

/* Valid until the next one is made. Empty if memory ran out. */
static tarn_bytes key_of(tarn_gate *gate, const char *principal, const tarn_need *need)
{
    gate->key.len = 0;
    tarn_builder_append(&gate->key, &need->id, sizeof need->id);
    tarn_builder_byte(&gate->key, (uint8_t)need->kind);
    tarn_builder_byte(&gate->key, (uint8_t)need->level);
    tarn_builder_append(&gate->key, principal, strlen(principal) + 1);
    tarn_builder_text(&gate->key, need->name ? need->name : "");
    if (gate->key.failed)
        tarn_builder_free(&gate->key);
    return tarn_builder_bytes(&gate->key);
}

static tarn_status let_in(tarn_request *request, tarn_error *err)
{
    request->admission->is_admitted = true;
    return request->admission->next(request, err);
}

static tarn_status on_judged(tarn_request *request, tarn_error *err)
{
    tarn_gate *gate = request->catalog->gate;
    const tarn_admission *admission = request->admission;
    const tarn_pg_rows *rows = tarn_request_rows(request, 0);
    bool is_current = admission->generation == tarn_callers_generation(gate->callers);

    for (size_t i = 0; i < admission->asked_count; i++) {
        tarn_need *need = admission->asked[i];

        if (tarn_pg_is_null(rows, i, 0))
            continue;
        if (need->kind == TARN_NEED_TABLE_NAME) {
            need->id = tarn_pg_get_int(rows, i, 0);
            tarn_rule_pin_table((ProtobufCMessage *)request->message, need->id);
            continue;
        }
        tarn_bytes key = key_of(gate, request->principal, need);
        if (is_current && key.len > 0)
            tarn_memo_keep(&gate->met, key, "", 0);
    }
    return let_in(request, err);
}

static tarn_status ask_catalog(tarn_request *request)
{
    const tarn_admission *admission = request->admission;
    tarn_pg_array kinds = {.type = TARN_PG_TEXT};
    tarn_pg_array levels = {.type = TARN_PG_TEXT};
    tarn_pg_array ids = {.type = TARN_PG_INT8};
    tarn_pg_array names = {.type = TARN_PG_TEXT};

    for (size_t i = 0; i < admission->asked_count; i++) {
        const tarn_need *need = admission->asked[i];
        tarn_pg_array_add(&kinds, tarn_pg_text(tarn_need_kind_name(need->kind)));
        tarn_pg_array_add(&levels, tarn_pg_text(tarn_level_name(need->level)));
        tarn_pg_array_add(&ids, tarn_pg_int8(need->id));
        tarn_pg_array_add(&names, tarn_pg_text(need->name ? need->name : ""));
    }
    TARN_PG_QUEUE(request->session, &AUTHORIZE, tarn_pg_text(request->principal),
                  tarn_pg_array_param(&kinds), tarn_pg_array_param(&levels),
                  tarn_pg_array_param(&ids), tarn_pg_array_param(&names));
    tarn_pg_array_free(&kinds);
    tarn_pg_array_free(&levels);
    tarn_pg_array_free(&ids);
    tarn_pg_array_free(&names);
    return tarn_request_await(request, on_judged);
}

static bool is_known_to_be_met(tarn_gate *gate, const tarn_request *request, const tarn_need *need)
{
    bool is_worker = !request->viewer;

    return (is_worker && need->is_upkeep) ||
           tarn_memo_find(&gate->met, key_of(gate, request->principal, need));
}

static tarn_status judge(tarn_request *request, tarn_error *err)
{
    tarn_gate *gate = request->catalog->gate;
    tarn_admission *admission = request->admission;
    const tarn_needs *needs = &admission->needs;

    admission->generation = tarn_callers_generation(gate->callers);
    if (gate->generation != admission->generation) {
        gate->generation = admission->generation;
        tarn_memo_clear(&gate->met);
    }
    admission->asked = TARN_ARENA_NEW(request->arena, tarn_need *, needs->count);
    if (!admission->asked)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < needs->count; i++)
        if (!is_known_to_be_met(gate, request, &needs->items[i]))
            admission->asked[admission->asked_count++] = &needs->items[i];
    if (admission->asked_count > MAX_ASKED)
        return tarn_fail(err, TARN_TOO_LARGE, "a call names at most %d objects", MAX_ASKED);
    return admission->asked_count > 0 ? ask_catalog(request) : let_in(request, err);
}

static tarn_status on_identified(tarn_request *request, tarn_error *err)
{
    const ProtobufCMethodDescriptor *method = request->call->method;
    const tarn_rule *rule =
        request->catalog->gate->rules[method - tarn__v1__catalog__descriptor.methods];
    const ProtobufCMessage *message = request->message;

    if (!rule)
        return tarn_fail(err, TARN_DENIED, "%s has no rule in server/access/rules.c", method->name);
    if (!message)
        TARN_TRY(tarn_call_decode(request->call, &message, err));
    request->message = message;
    TARN_TRY(tarn_rule_list_needs(rule, request, &request->admission->needs, err));
    return request->is_administrator ? let_in(request, err) : judge(request, err);
}

tarn_status tarn_gate_admit(tarn_request *request, tarn_step next, tarn_error *err)
{
    if (!request->admission)
        request->admission = TARN_ARENA_NEW(request->arena, tarn_admission, 1);
    if (!request->admission)
        return tarn_fail_no_memory(err);
    *request->admission = (tarn_admission){.needs.arena = request->arena, .next = next};
    return tarn_callers_identify(request->catalog->gate->callers, request, on_identified, err);
}

tarn_status tarn_gate_catch_up(tarn_request *request, tarn_step next, tarn_error *err)
{
    return tarn_callers_catch_up(request->catalog->gate->callers, request, next, err);
}

tarn_status tarn_gate_new(struct event_base *loop, tarn_pg_pool *pool, tarn_gate **out,
                          tarn_error *err)
{
    const ProtobufCServiceDescriptor *service = &tarn__v1__catalog__descriptor;
    tarn_gate *gate = calloc(1, sizeof *gate);
    tarn_status status;

    if (!gate)
        return tarn_fail_no_memory(err);
    gate->rules = calloc(service->n_methods, sizeof(const tarn_rule *));
    TARN_TRY_DONE(gate->rules ? TARN_OK : tarn_fail_no_memory(err));
    for (size_t i = 0; i < service->n_methods; i++)
        gate->rules[i] = tarn_rule_find(service->methods[i].name);
    TARN_TRY_DONE(tarn_callers_new(loop, pool, &gate->callers, err));
    *out = gate;
    gate = NULL;
done:
    tarn_gate_free(gate);
    return status;
}

void tarn_gate_free(tarn_gate *gate)
{
    if (!gate)
        return;
    tarn_callers_free(gate->callers);
    tarn_memo_clear(&gate->met);
    tarn_builder_free(&gate->key);
    free(gate->rules);
    free(gate);
}
