#include "server/pg/migrate.h"

#include "server/log/log.h"
#include "server/pg/connection.h"
#include "server/pg/failure.h"

#include <stdio.h>

/*
 * The lock's key is "tarn" in ASCII. The schema is looked for before it is created, because
 * IF NOT EXISTS would demand the right to create it from a role that was simply given it.
 */
static const char BEGIN[] =
    "BEGIN ISOLATION LEVEL READ COMMITTED;"
    "SELECT pg_advisory_xact_lock(x'7461726e'::int8);"
    "SET LOCAL search_path = tarn;"
    "DO $$ BEGIN"
    "  IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'tarn') THEN"
    "    CREATE SCHEMA tarn;"
    "  END IF;"
    "  IF NOT EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('tarn', 'migration'))"
    "  THEN"
    "    CREATE TABLE tarn.migration ("
    "      number int PRIMARY KEY,"
    "      name text NOT NULL,"
    "      sha256 bytea NOT NULL,"
    "      applied_at timestamptz NOT NULL DEFAULT now());"
    "    COMMENT ON TABLE tarn.migration IS 'The migrations that tarnd has applied, in order.';"
    "  END IF;"
    "END $$";
static const char FIND_NEWER[] =
    "SELECT name FROM tarn.migration WHERE number > $1 ORDER BY number DESC LIMIT 1";
static const char FIND_APPLIED[] =
    "SELECT sha256 = sha256(convert_to($2, 'UTF8')) FROM tarn.migration WHERE number = $1";
static const char RECORD[] = "INSERT INTO tarn.migration (number, sha256, name)"
                             " VALUES ($1, sha256(convert_to($2, 'UTF8')), $3)";

typedef struct {
    char text[128]; /* the first value, or "" if there were no rows */
} first_value;

/* With no parameters, `sql` may hold many statements. */
static tarn_status run(PGconn *pg, const char *name, const char *sql, const char *const *params,
                       int count, first_value *out, tarn_error *err)
{
    PGresult *result =
        count ? PQexecParams(pg, sql, count, NULL, params, NULL, NULL, 0) : PQexec(pg, sql);
    tarn_pg_failure failure = {0};

    if (PQresultStatus(result) == PGRES_FATAL_ERROR)
        tarn_pg_failure_from_result(result, name, &failure);
    else if (out)
        snprintf(out->text, sizeof out->text, "%s",
                 PQntuples(result) ? PQgetvalue(result, 0, 0) : "");
    PQclear(result);
    return failure.error.status == TARN_OK ? TARN_OK : tarn_error_copy(err, &failure.error);
}

static tarn_status check_server(PGconn *pg, tarn_error *err)
{
    if (PQstatus(pg) != CONNECTION_OK)
        return tarn_pg_fail_connection(pg, "cannot reach PostgreSQL", err);

    int major = PQserverVersion(pg) / 10000;
    const char *encoding = PQparameterStatus(pg, "server_encoding");
    if (major < TARN_PG_OLDEST_RELEASE)
        return tarn_fail(err, TARN_UNSUPPORTED, "this is PostgreSQL %d; Tarn needs %d or later",
                         major, TARN_PG_OLDEST_RELEASE);
    if (encoding && strcmp(encoding, "UTF8") != 0)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "the database %s has the encoding %s; create one with ENCODING 'UTF8'",
                         PQdb(pg), encoding);
    return TARN_OK;
}

static tarn_status refuse_newer_catalog(PGconn *pg, size_t count, tarn_error *err)
{
    char known[24];
    first_value newer = {0};

    snprintf(known, sizeof known, "%zu", count);
    TARN_TRY(run(pg, "migrations", FIND_NEWER, (const char *[]){known}, 1, &newer, err));
    if (*newer.text)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "the catalog is newer than this tarnd: it has had the migration %s; "
                         "upgrade tarnd",
                         newer.text);
    return TARN_OK;
}

static tarn_status apply_once(PGconn *pg, const tarn_migration *migration, size_t number,
                              tarn_error *err)
{
    char number_text[24];
    const char *const params[] = {number_text, migration->sql, migration->name};
    first_value same = {0};

    snprintf(number_text, sizeof number_text, "%zu", number);
    TARN_TRY(run(pg, "migrations", FIND_APPLIED, params, 2, &same, err));
    if (*same.text == 't')
        return TARN_OK;
    if (*same.text == 'f')
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "the catalog was made with a different %s; use the build of tarnd that "
                         "made it, or a new database",
                         migration->name);
    tarn_log(TARN_LOG_INFO, "applying the migration %s", migration->name);
    TARN_TRY(run(pg, migration->name, migration->sql, NULL, 0, NULL, err));
    return run(pg, "migrations", RECORD, params, 3, NULL, err);
}

static tarn_status migrate(PGconn *pg, const tarn_migration *migrations, size_t count,
                           tarn_error *err)
{
    TARN_TRY(check_server(pg, err));
    TARN_TRY(run(pg, "creating the schema tarn", BEGIN, NULL, 0, NULL, err));
    TARN_TRY(refuse_newer_catalog(pg, count, err));
    for (size_t i = 0; i < count; i++)
        TARN_TRY(apply_once(pg, &migrations[i], i + 1, err));
    return run(pg, "migrations", "COMMIT", NULL, 0, NULL, err);
}

/* A bare @ or / in a password leaves the rest of it in the host, the port or the database. */
static bool has_stray_password(const PQconninfoOption *option)
{
    for (; option->keyword; option++) {
        const char *value = option->val ? option->val : "";
        if ((strcmp(option->keyword, "port") == 0 && value[strspn(value, "0123456789,")]) ||
            (strcmp(option->keyword, "dbname") == 0 && strchr(value, '@')) ||
            (strcmp(option->keyword, "host") == 0 && !strchr("/@", *value) && strchr(value, '@')))
            return true;
    }
    return false;
}

/* libpq's complaint about a bad URL would quote it, password and all. */
static tarn_status check_url(const char *url, tarn_error *err)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool is_valid = options && !(strstr(url, "://") && has_stray_password(options));

    PQconninfoFree(options);
    if (!is_valid)
        return tarn_fail(err, TARN_INVALID,
                         "the PostgreSQL URL is not valid; it should look like "
                         "postgresql://USER@HOST:PORT/DATABASE, with %%40 for @ and %%2F for / "
                         "in a password");
    return TARN_OK;
}

tarn_status tarn_pg_migrate(const char *url, const tarn_migration *migrations, size_t count,
                            tarn_error *err)
{
    TARN_TRY(check_url(url, err));
    PGconn *pg = tarn_pg_connect(url, true);
    tarn_status status = pg ? migrate(pg, migrations, count, err) : tarn_fail_no_memory(err);

    PQfinish(pg);
    return status;
}
