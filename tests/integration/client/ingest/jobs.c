#include "tests/integration/client/ingest/jobs.h"

#include <stdio.h>
#include <stdlib.h>

test_lake *test_jobs_start(void)
{
    test_lake *lake = test_lake_start();

    test_sql(lake->daemon->postgres_url, "TRUNCATE writer CASCADE");
    test_daemon_export(lake->daemon);
    test_shell_enter();
    return lake;
}

char *test_json(const char *text)
{
    char *json = test_printf("%s", text);

    for (char *at = json; (at = strchr(at, '\''));)
        *at = '"';
    return json;
}

void test_append_lines(const char *path, const char *const *lines)
{
    FILE *file = fopen(path, "ae");

    REQUIRE(file, "cannot open %s", path);
    for (; *lines; lines++)
        fprintf(file, "%s\n", test_json(*lines));
    REQUIRE(fclose(file) == 0, "cannot write %s", path);
}

const char *test_table_rows(test_lake *lake, const char *name)
{
    tarn_table *table = NULL;

    if (tarn_table_open(lake->client, name, &table, NULL) == TARN_NOT_FOUND)
        return "none";
    REQUIRE(table, "cannot open %s", name);
    const char *rows = test_sorted_text(lake, test_scan(lake, table, NULL));
    tarn_table_close(table);
    return rows;
}

const char *test_table_columns(const char *name)
{
    tarn_client *client = NULL;
    tarn_table *table = NULL;
    struct ArrowSchema schema;
    const char *text = "";

    OK(tarn_connect(NULL, &client, &err));
    OK(tarn_table_open(client, name, &table, &err));
    OK(tarn_table_schema(table, &schema, &err));
    for (int64_t i = 0; i < schema.n_children; i++) {
        char *type = NULL;
        OK(tarn_arrow_type_format(schema.children[i], &type, &err));
        text = test_printf("%s%s%s %s", text, i > 0 ? ", " : "", schema.children[i]->name, type);
        free(type);
    }
    schema.release(&schema);
    tarn_table_close(table);
    tarn_client_close(client);
    return text;
}

pid_t test_job_spawn(const char *command)
{
    return test_spawn(TEST_ARGUMENTS("sh", "-c", test_printf("exec %s", command)), "job.log");
}
