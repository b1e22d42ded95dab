#include "server/pg/migrate.h"
#include "tests/support/postgres.h"

#include <pthread.h>

static const tarn_migration STEPS[] = {
    {"001_a.sql", "CREATE TABLE a (n int); SELECT pg_sleep(0.05)"},
    {"002_b.sql", "INSERT INTO a VALUES (1)"},
    {"003_c.sql", "CREATE TABLE c (); SELECT 1 / 0"},
};

static const char *start_empty(void)
{
    const char *url = test_postgres_start()->url;

    test_sql(url, "DROP SCHEMA tarn CASCADE");
    return url;
}

static void *migrate_two_steps(void *url)
{
    OK(tarn_pg_migrate(url, STEPS, 2, &err));
    return NULL;
}

TEST(daemons_that_start_together_apply_each_migration_once)
{
    const char *url = start_empty();
    pthread_t threads[4];

    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, migrate_two_steps, (void *)url);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    ck_assert_str_eq(test_sql(url, "SELECT n FROM a"), "1");
}

TEST(an_upgrade_is_whole_or_absent_and_another_catalog_is_refused)
{
    const char *url = start_empty();

    OK(tarn_pg_migrate(url, STEPS, 1, &err));
    FAILS(tarn_pg_migrate(url, STEPS, 3, &err), TARN_INVALID, "in 003_c.sql");
    ck_assert_str_eq(test_sql(url, "SELECT count(*), to_regclass('c') FROM a"), "0|");
    OK(tarn_pg_migrate(url, STEPS, 2, &err));
    FAILS(tarn_pg_migrate(url, STEPS, 1, &err), TARN_UNSUPPORTED, "newer than this tarnd");
    FAILS(tarn_pg_migrate(url, STEPS + 1, 2, &err), TARN_UNSUPPORTED, "a different 002_b.sql");
}

TEST(a_bad_url_is_not_quoted)
{
    tarn_error error;

    ck_assert_int_eq(tarn_pg_migrate("postgres//u:secret@h", STEPS, 1, &error), TARN_INVALID);
    ck_assert_ptr_null(strstr(error.message, "secret"));
}
