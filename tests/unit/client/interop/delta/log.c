#include "client/interop/delta/log.h"

#include "tests/support/folder.h"

#include <stdio.h>

/* JSON is written with ' for ", and ` for \". */
#define PROTOCOL "{'protocol':{'minReaderVersion':1,'minWriterVersion':2}}\n"
#define FEATURES(list) "{'protocol':{'minReaderVersion':3,'readerFeatures':[" list "]}}\n"
#define FIELD(name, type, more) "{`name`:`" name "`,`type`:" type ",`metadata`:{" more "}}"
#define METADATA(fields, parts, settings)                             \
    "{'metaData':{'schemaString':'{`type`:`struct`,`fields`:[" fields \
    "]}','partitionColumns':[" parts "],'configuration':{" settings "}}}\n"
#define PLAIN METADATA(FIELD("v", "`long`", ""), "", "")
#define ADD(path) "{'add':{'path':'" path "','size':1,'partitionValues':{}}}\n"
#define ADD_VECTOR(path) \
    "{'add':{'path':'" path "','size':1,'deletionVector':{'storageType':'u','cardinality':2}}}\n"
#define REMOVE(path) "{'remove':{'path':'" path "'}}\n"
#define ID ".checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11"

static const char *folder;
static char notices[4096];
static char found[4096];

static const char *log_key(int version, const char *rest)
{
    static char key[128];

    folder = folder ? folder : test_directory();
    snprintf(key, sizeof key, "_delta_log/%020d%s", version, rest);
    return key;
}

static void put_json(int version, const char *rest, const char *actions)
{
    const char *key = log_key(version, rest);
    tarn_builder json = {0};

    for (const char *c = actions; *c; c++)
        if (*c == '@')
            tarn_builder_text(&json, folder);
        else
            tarn_builder_text(&json, *c == '\'' ? "\"" : *c == '`' ? "\\\"" : (char[]){*c, 0});
    test_folder_bytes(folder, key, tarn_builder_bytes(&json));
    tarn_builder_free(&json);
}

static void commit(int version, const char *actions)
{
    put_json(version, ".json", actions);
}

static void put_checkpoint(const char *key, const char *rows)
{
    test_folder_parquet(folder, key,
                        "add struct<path string, size int64, stats string>,"
                        "remove struct<path string>, protocol struct<minReaderVersion int32>,"
                        "metaData struct<schemaString string, partitionColumns list<string>>",
                        rows);
}

#define HEAD_ROWS \
    "null,null,{1},null; null,null,null,{'{\"fields\":[{\"name\":\"v\",\"type\":\"long\"}]}',[]}"
#define ADD_ROW(path) "{" path ",1,x},null,null,null"

static void keep_notice(void *context, const char *message)
{
    (void)context;
    snprintf(notices + strlen(notices), sizeof notices - strlen(notices), "%s\n", message);
}

/* Leaves "schema [stored schema]: files, each with its partition" in `found`. */
static tarn_status read_log(const int64_t *version, tarn_error *error)
{
    tarn_adopt_options options = {.delta_version = version, .notice = keep_notice};
    tarn_census census = {.options = &options, .location = folder};
    tarn_builder text = {0};

    OK(tarn_store_open(folder, NULL, &census.store, &err));
    tarn_status status = tarn_delta_log_read(&census, NULL, error);
    if (status == TARN_OK) {
        tarn_schema_format(&census.schema, &text);
        if (!tarn_type_equal(&census.schema, &census.stored)) {
            tarn_builder_text(&text, " as ");
            tarn_schema_format(&census.stored, &text);
        }
        tarn_builder_byte(&text, ':');
    }
    for (size_t i = 0; status == TARN_OK && i < census.file_count; i++) {
        const tarn_found_file *file = &census.files[i];
        tarn_builder_printf(&text, " %s", file->key);
        for (const tarn_hive_pair *pair = file->pairs; pair < file->pairs + file->pair_count;
             pair++)
            tarn_builder_printf(&text, "(%s)",
                                pair->value.data ? (char *)pair->value.data : "null");
    }
    snprintf(found, sizeof found, "%s", tarn_builder_string(&text));
    tarn_builder_free(&text);
    tarn_census_free(&census);
    return status;
}

#define READS_AS(version, expected)        \
    do {                                   \
        OK(read_log(version, &err));       \
        ck_assert_str_eq(found, expected); \
    } while (0)

TEST(the_last_action_on_a_file_counts_however_its_path_is_spelled)
{
    commit(0, PROTOCOL PLAIN ADD("a") ADD("b%20c") ADD("d") "{'commitInfo':{'x':1e999}}");
    commit(1, REMOVE("a") REMOVE("file://@/b c") ADD("x%253A/e") "\r\n\n");
    commit(2, ADD("a") ADD("file:@/d") ADD("@/f"));
    put_json(3, ".crc", "not JSON");
    put_json(1, ".00000000000000000002.compacted.json", ADD("never"));
    READS_AS(NULL, "v int64: a d f x%3A/e");
    READS_AS(&(int64_t){1}, "v int64: d x%3A/e");
    FAILS(read_log(&(int64_t){3}, &err), TARN_NOT_FOUND, "its latest is 2");
}

TEST(a_gap_or_a_torn_commit_is_an_error_and_not_an_older_table)
{
    commit(0, PROTOCOL PLAIN ADD("a"));
    commit(2, ADD("c"));
    FAILS(read_log(NULL, &err), TARN_NOT_FOUND, "neither commit 1");
    commit(1, ADD("b") "{'add':{'path':'x");
    FAILS(read_log(NULL, &err), TARN_INVALID, "00001.json, line 2");
    commit(1, "{'add':{'path':'x'}}");
    FAILS(read_log(NULL, &err), TARN_CORRUPT, "no valid size");
}

TEST(the_newest_whole_checkpoint_replaces_the_commits_before_it)
{
    put_checkpoint(log_key(5, ".checkpoint.parquet"),
                   HEAD_ROWS ";" ADD_ROW("a") "; null,{gone},null,null");
    READS_AS(NULL, "v int64: a");
    commit(5, ADD("already in it"));
    commit(6, ADD("b"));
    commit(7, ADD("c"));
    put_checkpoint(log_key(7, ".checkpoint.0000000001.0000000003.parquet"), HEAD_ROWS);
    put_checkpoint(log_key(7, ".checkpoint.0000000003.0000000003.parquet"), ADD_ROW("z"));
    put_json(7, ".checkpoint.parquet", "");
    READS_AS(NULL, "v int64: a b c");
    put_checkpoint(log_key(7, ".checkpoint.0000000002.0000000003.parquet"), ADD_ROW("y"));
    commit(8, REMOVE("y"));
    READS_AS(NULL, "v int64: z");
    READS_AS(&(int64_t){6}, "v int64: a b");
    FAILS(read_log(&(int64_t){4}, &err), TARN_NOT_FOUND, "neither commit 0");
}

TEST(a_v2_checkpoint_brings_its_sidecars)
{
    put_json(3, ID ".json",
             FEATURES("'v2Checkpoint'") PLAIN
             "{'checkpointMetadata':{'version':3}}\n"
             "{'sidecar':{'path':'one%201.parquet'}}\n"
             "{'sidecar':{'path':'file:@/_delta_log/_sidecars/two.parquet'}}");
    put_checkpoint("_delta_log/_sidecars/one 1.parquet", ADD_ROW("a"));
    FAILS(read_log(NULL, &err), TARN_NOT_FOUND, "two.parquet");
    put_checkpoint("_delta_log/_sidecars/two.parquet", ADD_ROW("b"));
    READS_AS(NULL, "v int64: a b");
    put_checkpoint(log_key(4, ID ".parquet"), HEAD_ROWS ";" ADD_ROW("c"));
    READS_AS(NULL, "v int64: c");
    put_json(5, ID ".json", PROTOCOL PLAIN "{'sidecar':{'path':'../../x.parquet'}}");
    FAILS(read_log(NULL, &err), TARN_INVALID, "is not in _delta_log/_sidecars");
}

TEST(a_live_file_cannot_be_outside_the_folder)
{
    const char *outside[] = {
        ADD("../x"),   ADD("a/%2E%2E/%2e%2e/x"), ADD("/elsewhere/x"), ADD("file://@2/x"),
        ADD("@/../x"), ADD("s3://other/x"),      ADD("%2Felsewhere"), ADD("a%00b"),
        ADD("")};

    commit(0, PROTOCOL PLAIN ADD("../was"));
    for (size_t i = 0; i < TARN_COUNT(outside); i++) {
        commit(1, REMOVE("../was"));
        READS_AS(NULL, "v int64:");
        commit(2, outside[i]);
        FAILS(read_log(NULL, &err), TARN_INVALID, "not a file inside the table's folder");
        commit(2, "");
    }
}

TEST(deletion_vectors_are_refused_only_while_a_live_file_has_one)
{
    commit(0, FEATURES("'deletionVectors'") PLAIN ADD("a"));
    READS_AS(NULL, "v int64: a");
    commit(1, ADD_VECTOR("a") REMOVE("a"));
    FAILS(read_log(NULL, &err), TARN_UNSUPPORTED, "a has a deletion vector");
    commit(2, REMOVE("a") ADD("b"));
    READS_AS(NULL, "v int64: b");
}

TEST(what_a_reader_cannot_honour_is_refused_by_name)
{
    const char *cases[][2] = {
        {FEATURES("'timestampNtz','catalogManaged'") PLAIN, "feature catalogManaged"},
        {"{'protocol':{'minReaderVersion':4}}\n" PLAIN, "reader version 4"},
        {FEATURES("'columnMapping'") METADATA("", "", "'delta.columnMapping.mode':'id'"),
         "column mapping by id"},
        {PROTOCOL METADATA(FIELD("v", "`variant`", ""), "", ""), "type variant"},
        {PROTOCOL METADATA(FIELD("v", "`binary`", ""), "'v'", ""), "binary column 'v'"},
    };

    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        commit(0, cases[i][0]);
        FAILS(read_log(NULL, &err), TARN_UNSUPPORTED, cases[i][1]);
    }
    commit(0, PLAIN);
    FAILS(read_log(NULL, &err), TARN_CORRUPT, "protocol");
}

#define STORED(name) "`delta.columnMapping.physicalName`:`" name "`"

TEST(mapped_columns_and_their_partition_values_go_by_physical_names)
{
    commit(0, "{'protocol':{'minReaderVersion':2}}\n" METADATA(
                  FIELD("p", "`date`", STORED("c1")) "," FIELD(
                      "s", "{`type`:`struct`,`fields`:[" FIELD("x", "`byte`", STORED("c3")) "]}",
                      STORED("c2")),
                  "'p'", "'delta.columnMapping.mode':'name'"));
    commit(1, "{'add':{'path':'a','size':1,'partitionValues':{'p':'no','c1':'2024-01-02'}}}\n"
              "{'add':{'path':'b','size':1,'partitionValues':{'c1':''}}}\n"
              "{'add':{'path':'c','size':1,'partitionValues':{'c1':null}}}\n");
    READS_AS(
        NULL,
        "p date, s struct<x int8> as c1 date, c2 struct<c3 int8>: a(2024-01-02) b(null) c(null)");
}

TEST(each_rule_for_writers_gets_a_notice)
{
    commit(0, PROTOCOL METADATA(FIELD("v", "`long`", "`delta.generationExpression`:`w + 1`"), "",
                                "'delta.constraints.positive':'v > 0','delta.appendOnly':'true'"));
    READS_AS(NULL, "v int64:");
    ck_assert_ptr_nonnull(strstr(notices, "append-only"));
    ck_assert_ptr_nonnull(strstr(notices, "constraint positive until you add it: v > 0"));
    ck_assert_ptr_nonnull(strstr(notices, "'v' becomes an ordinary column"));
}
