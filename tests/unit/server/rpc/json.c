#include "server/rpc/json.h"
#include "common/base/arithmetic.h"
#include "common/wire/message.h"
#include "tarn/v1/catalog.pb-c.h"
#include "tests/support/process.h"

#define PLAN (&tarn__v1__plan_request__descriptor)
#define ABORTED (&tarn__v1__abort_response__descriptor)
#define COMMIT (&tarn__v1__commit_request__descriptor)
#define SNAPSHOT (&tarn__v1__snapshot_request__descriptor)

/* The kinds of number that the catalog has no use for. */
typedef struct {
    ProtobufCMessage base;
    double wide;
    float narrow;
    uint64_t whole;
} numbers;

static const ProtobufCMessageDescriptor NUMBERS;

static void init_numbers(ProtobufCMessage *message)
{
    *(numbers *)message = (numbers){.base = {.descriptor = &NUMBERS}};
}

#define FIELD(member, number, kind)                                                      \
    {                                                                                    \
        .name = #member, .id = (number), .label = PROTOBUF_C_LABEL_NONE, .type = (kind), \
        .offset = offsetof(numbers, member)                                              \
    }

static const ProtobufCMessageDescriptor NUMBERS = {
    .magic = PROTOBUF_C__MESSAGE_DESCRIPTOR_MAGIC,
    .short_name = "Numbers",
    .sizeof_message = sizeof(numbers),
    .n_fields = 3,
    .fields = (const ProtobufCFieldDescriptor[]){FIELD(narrow, 1, PROTOBUF_C_TYPE_FLOAT),
                                                 FIELD(whole, 2, PROTOBUF_C_TYPE_UINT64),
                                                 FIELD(wide, 3, PROTOBUF_C_TYPE_DOUBLE)},
    .fields_sorted_by_name = (const unsigned[]){0, 1, 2},
    .message_init = init_numbers};

static tarn_arena arena;

/* Single quotes stand for double ones. */
static char *requote(const char *text)
{
    char *copy = test_printf("%s", text);

    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}

typedef struct {
    const ProtobufCMessageDescriptor *type;
    const char *given;
    const char *expected;
} example;

static const example ACCEPTED[] = {
    {PLAN, "{'tableId':0,'where':'','noPruning':false,'pageToken':'','pageSize':null}", "{}"},
    {PLAN, "{'version':0}", "{'version':'0'}"},
    {PLAN, "{'table_id':7,'page_size':'4294967295'}", "{'tableId':'7','pageSize':4294967295}"},
    {PLAN, "{'tableId':1e3,'where':'\\u00e9\\n'}", "{'tableId':'1000','where':'é\\n'}"},
    {PLAN, "{'pageToken':'-_8'}", "{'pageToken':'+/8='}"},
    {PLAN, "{'pageToken':'AA=='}", "{'pageToken':'AA=='}"},
    {SNAPSHOT, "{'tableIds':['-9223372036854775808',9223372036854775807]}",
     "{'tableIds':['-9223372036854775808','9223372036854775807']}"},
    {ABORTED, "{'outcome':2,'commit':{}}", "{'outcome':'OUTCOME_COMMITTED','commit':{}}"},
    {ABORTED, "{'outcome':'OUTCOME_ABORTED'}", "{'outcome':'OUTCOME_ABORTED'}"},
    {ABORTED, "{'outcome':99}", "{'outcome':99}"},
    {&NUMBERS, "{'narrow':'0.5','whole':'18446744073709551615','wide':'-Infinity'}",
     "{'narrow':0.5,'whole':'18446744073709551615','wide':'-Infinity'}"},
    {&NUMBERS, "{'narrow':'NaN','wide':-0.0}", "{'narrow':'NaN','wide':-0.0}"},
};

TEST(every_spelling_gives_the_canonical_form)
{
    for (const example *at = ACCEPTED; at < ACCEPTED + TARN_COUNT(ACCEPTED); at++) {
        ProtobufCMessage *message = NULL;
        tarn_builder text = {0};
        OK(tarn_json_decode(&arena, at->type, tarn_bytes_of(requote(at->given)), &message, &err));
        OK(tarn_json_encode(message, &text, &err));
        ck_assert_str_eq(tarn_builder_string(&text), requote(at->expected));
        tarn_builder_free(&text);
    }
}

static const example REFUSED[] = {
    {PLAN, "", "not valid JSON"},
    {PLAN, "{\n'where':}", "line 2"},
    {PLAN, "[]", "expected an object"},
    {PLAN, "{'wher':'x'}", "PlanRequest has no field 'wher'"},
    {PLAN, "{'tableId':1,'table_id':2}", "tableId is also given as table_id"},
    {PLAN, "{'where':'a','where':'b'}", "duplicate"},
    {PLAN, "{'where':'a\\u0000'}", "cannot hold"},
    {PLAN, "{'where':1}", "where: expected a string"},
    {PLAN, "{'tableId':1.5}", "tableId: expected an integer of 64 bits"},
    {PLAN, "{'tableId':1e300}", "expected an integer"},
    {PLAN, "{'tableId':'9223372036854775808'}", "expected an integer"},
    {PLAN, "{'tableId':' 1'}", "expected an integer"},
    {PLAN, "{'pageSize':-1}", "expected an unsigned integer of 32 bits"},
    {PLAN, "{'noPruning':'true'}", "expected true or false"},
    {PLAN, "{'pageToken':'A'}", "base64"},
    {PLAN, "{'pageToken':'AA=A'}", "base64"},
    {SNAPSHOT, "{'tableIds':1}", "expected an array"},
    {ABORTED, "{'outcome':'MAYBE'}", "Outcome has no value 'MAYBE'"},
    {COMMIT, "{'manifest':{'changes':[{},{'tableId':true}]}}",
     "changes: item 1: tableId: expected"},
    {&NUMBERS, "{'narrow':1e39}", "fits in a float"},
};

TEST(a_mistake_is_refused_by_name)
{
    ProtobufCMessage *message = NULL;

    for (const example *at = REFUSED; at < REFUSED + TARN_COUNT(REFUSED); at++)
        FAILS(tarn_json_decode(&arena, at->type, tarn_bytes_of(requote(at->given)), &message, &err),
              TARN_INVALID, requote(at->expected));
}

TEST(bytes_of_any_length_survive)
{
    uint64_t seed = 1;
    uint8_t bytes[64];

    for (size_t len = 0; len <= sizeof bytes; len++) {
        Tarn__V1__PlanRequest sent = TARN__V1__PLAN_REQUEST__INIT;
        ProtobufCMessage *received = NULL;
        tarn_builder text = {0};
        for (size_t i = 0; i < len; i++)
            bytes[i] = (uint8_t)test_random(&seed);
        sent.page_token = (ProtobufCBinaryData){len, bytes};
        OK(tarn_json_encode(&sent.base, &text, &err));
        OK(tarn_json_decode(&arena, PLAN, tarn_builder_bytes(&text), &received, &err));
        ck_assert(tarn_bytes_equal(tarn_wire_bytes(((Tarn__V1__PlanRequest *)received)->page_token),
                                   (tarn_bytes){bytes, len}));
        tarn_builder_free(&text);
    }
}
