/* Looking after a table's named consumers. */
#include "client/table/report.h"
#include "client/table/request.h"
#include "client/table/table.h"

static void add_consumer(void *rows, const Tarn__V1__Consumer *consumer)
{
    tarn_report_row row = {.rows = rows};

    tarn_report_text(&row, consumer->name);
    if (consumer->at_case) {
        tarn_report_integer(&row, consumer->version);
        tarn_report_integer(&row, consumer->latest_version - consumer->version);
    } else {
        tarn_appender_null(tarn_report_cell(&row));
        tarn_appender_null(tarn_report_cell(&row));
    }
    tarn_report_integer(&row, consumer->updated_us);
    tarn_report_integer(&row, consumer->updated_us + consumer->max_idle_ms * 1000);
    tarn_report_integer(&row, consumer->expired);
    tarn_report_end(&row);
}

typedef void (*consumer_visitor)(void *context, const Tarn__V1__Consumer *);

static tarn_status visit_consumers(const tarn_table *table, tarn_arena *scratch,
                                   consumer_visitor visit, void *context, tarn_error *err)
{
    Tarn__V1__ListConsumersRequest request = TARN__V1__LIST_CONSUMERS_REQUEST__INIT;

    request.table_id = table->id;
    do {
        Tarn__V1__ListConsumersResponse *page = NULL;
        TARN_TRY(tarn_client_call(table->client, scratch, &request.base, &page, err));
        for (size_t i = 0; i < page->n_consumers; i++)
            visit(context, page->consumers[i]);
        request.page_token = page->next_page_token;
    } while (request.page_token.len > 0);
    return TARN_OK;
}

static tarn_status fill_consumers(void *table, tarn_arena *scratch, tarn_appender *rows,
                                  tarn_error *err)
{
    return visit_consumers(table, scratch, add_consumer, rows, err);
}

tarn_status tarn_consumer_list(tarn_table *table, struct ArrowArrayStream *out, tarn_error *err)
{
    return tarn_report("name string, version int64, behind int64, updated timestamptz, "
                       "expires timestamptz, expired bool",
                       fill_consumers, table, out, err);
}

tarn_status tarn_consumer_reset(tarn_table *table, const char *name, const int64_t *since,
                                tarn_error *err)
{
    Tarn__V1__OpenConsumerRequest request = TARN__V1__OPEN_CONSUMER_REQUEST__INIT;
    char instance[TARN_ID_BYTES];

    TARN_TRY(tarn_request_id(instance, err));
    request.table_id = table->id;
    request.name = tarn_request_text(name);
    request.instance = instance;
    request.reset = true;
    if (since) {
        request.start_case = TARN__V1__OPEN_CONSUMER_REQUEST__START_SINCE;
        request.since = *since;
    }
    return tarn_request_send(table->client, &request.base, err);
}

static void cross_off(void *missing, const Tarn__V1__Consumer *consumer)
{
    const char **name = missing;

    if (*name && strcmp(*name, consumer->name) == 0)
        *name = NULL;
}

/* The daemon cannot tell a wrong name from a repeat. */
tarn_status tarn_consumer_drop(tarn_table *table, const char *name, tarn_error *err)
{
    Tarn__V1__DropConsumerRequest request = TARN__V1__DROP_CONSUMER_REQUEST__INIT;
    const char *missing = request.name = tarn_request_text(name);
    tarn_arena scratch = {0};
    tarn_status status = visit_consumers(table, &scratch, cross_off, &missing, err);

    tarn_arena_free(&scratch);
    TARN_TRY(status);
    if (missing)
        return tarn_fail(err, TARN_NOT_FOUND, "%s has no consumer \"%s\"", table->name, missing);
    request.table_id = table->id;
    return tarn_request_send(table->client, &request.base, err);
}
