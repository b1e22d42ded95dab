/* A call's body, as JSON and as protobuf. Whatever is accepted must survive a trip through JSON. */
#include "common/connect/message.h"
#include "common/wire/message.h"
#include "server/rpc/json.h"
#include "tarn/v1/catalog.pb-c.h"

#include <stdlib.h>

static void check_round_trip(tarn_arena *arena, const ProtobufCMessage *message)
{
    tarn_builder first = {0};
    tarn_builder second = {0};
    ProtobufCMessage *again = NULL;

    if (tarn_json_encode(message, &first, NULL) != TARN_OK ||
        tarn_json_decode(arena, message->descriptor, tarn_builder_bytes(&first), &again, NULL) !=
            TARN_OK ||
        tarn_json_encode(again, &second, NULL) != TARN_OK ||
        !tarn_bytes_equal(tarn_builder_bytes(&first), tarn_builder_bytes(&second)))
        abort();
    tarn_builder_free(&first);
    tarn_builder_free(&second);
}

/* The first byte picks the method. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    const ProtobufCServiceDescriptor *service = &tarn__v1__catalog__descriptor;
    ProtobufCMessage *message = NULL;
    tarn_arena arena = {0};
    tarn_error error;

    if (len == 0)
        return 0;
    const ProtobufCMessageDescriptor *type = service->methods[data[0] % service->n_methods].input;
    const tarn_bytes body = {data + 1, len - 1};
    if (tarn_json_decode(&arena, type, body, &message, &error) == TARN_OK)
        check_round_trip(&arena, message);
    if (tarn_message_check(type, body, &error) == TARN_OK &&
        tarn_wire_unpack(&arena, type, body, &message, &error) == TARN_OK)
        check_round_trip(&arena, message);
    tarn_arena_free(&arena);
    return 0;
}
