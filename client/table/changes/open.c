#include "client/table/changes/cut.h"
#include "client/table/changes/range.h"
#include "client/table/scan/scan.h"

static tarn_status plan_changes(tarn_scan *scan, int64_t table_id,
                                const tarn_changes_options *options, tarn_error *err)
{
    tarn_changelog log = {.is_snapshot = !options->since, .is_raw = options->raw};
    tarn_scan_options query = {
        .columns = options->columns, .where = options->where, .limit = options->limit};

    TARN_TRY(tarn_range_fetch(scan->client, &scan->arena, table_id, options, &scan->plan, err));
    log.since = options->since ? *options->since : tarn_scan_version(scan);
    TARN_TRY(tarn_scan_make_changelog(scan, log, err));
    TARN_TRY(
        tarn_changelog_cut(&scan->arena, scan->plan.changelog, &scan->plan, &scan->pieces, err));
    return tarn_scan_bind(scan, &query, err);
}

tarn_status tarn_changes_open(tarn_table *table, const tarn_changes_options *options,
                              tarn_scan **out, tarn_error *err)
{
    static const tarn_changes_options defaults;
    tarn_scan *scan = NULL;

    TARN_TRY(tarn_scan_new(table->client, &scan, err));
    return tarn_scan_yield(scan, plan_changes(scan, table->id, options ? options : &defaults, err),
                           out);
}
