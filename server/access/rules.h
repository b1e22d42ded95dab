/* What each method needs of its caller. No I/O. */
#ifndef TARN_ACCESS_RULES_H
#define TARN_ACCESS_RULES_H

#include "server/access/needs.h"
#include "server/catalog/request.h"

typedef struct tarn_rule tarn_rule;

/* NULL if the method has none. */
const tarn_rule *tarn_rule_find(const char *method);

/* Of the request's message, and of its prepared manifest if it has one. They borrow from both. */
TARN_CHECKED tarn_status tarn_rule_list_needs(const tarn_rule *rule, const tarn_request *request,
                                              tarn_needs *out, tarn_error *err);

/* Puts the id of the table that was judged in place of its name, which could pass to another. */
void tarn_rule_pin_table(ProtobufCMessage *message, int64_t table_id);

#endif
