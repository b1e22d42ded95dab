/* What a table's long past costs those who read it. The settings are the daemon's. */
#include "tests/support/postgres.h"
#include "tests/support/test.h"

#include <stdlib.h>

#define VERSIONS "40000"

/* A file for each version. Most last a few versions, and some for thousands or for ever. */
static const char *add_history(const char *url)
{
    test_sql(url, "SELECT setseed(0.5);"
                  "INSERT INTO membership SELECT 1, v, v, v, CASE WHEN v %% 5000 <> 1 THEN"
                  "  v + ceil(random() * CASE WHEN v %% 500 = 0 THEN 5000 ELSE 20 END) END,"
                  "  NULL, NULL, 1, 1, 1, 0, 1, '', v, '', '', ''"
                  " FROM generate_series(0, " VERSIONS ") v");
    return url;
}

static long entries_read_by(const char *url, const char *query)
{
    const char *count = test_sql(
        url,
        "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off;"
        "SET enable_bitmapscan = off; %s;"
        "SELECT sum(pg_stat_get_xact_blocks_fetched(oid) + pg_stat_get_xact_tuples_returned(oid))"
        " FROM pg_class WHERE relname LIKE 'membership%%'",
        query);

    return strtol(count, NULL, 10);
}

TEST(a_version_is_found_by_its_forks_as_by_looking_at_every_file)
{
    const char *url = add_history(test_postgres_start()->url);

    ck_assert_str_eq(
        test_sql(url,
                 "SELECT count(*) FILTER (WHERE"
                 "  ARRAY(SELECT membership_id FROM members_at(1, v) ORDER BY 1) = ARRAY("
                 "   SELECT membership_id FROM membership"
                 "   WHERE added_version <= v AND coalesce(removed_version > v, true) ORDER BY 1))"
                 " FROM (SELECT 3571 * n FROM generate_series(0, 11) n UNION ALL"
                 "  SELECT (1 << bits) + n FROM generate_series(0, 15, 3) bits, "
                 "generate_series(-1, 1) n) t (v)"),
        "30");
}

TEST_EACH(an_old_version_or_an_empty_partition_is_found_without_reading_the_past, 2)
{
    const char *url = add_history(test_postgres_start()->url);

    if (_i == 1)
        test_sql(url, "ANALYZE membership");
    ck_assert_int_gt(entries_read_by(url, "SELECT max(key) FROM membership"), 40000);
    ck_assert_int_lt(entries_read_by(url, "SELECT count(*) FROM members_at(1, 21001)"), 1000);
    ck_assert_int_lt(entries_read_by(url, "SELECT is_partition_empty(1, 'x')"), 100);
}
