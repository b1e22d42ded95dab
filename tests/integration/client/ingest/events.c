/* What Debezium's events do to tables. */
#include "tests/integration/client/ingest/jobs.h"

TEST_SHARE_DAEMON()

#define RUN "tarn ingest debezium e "
#define ROWS(expected) ck_assert_str_eq(test_table_rows(lake, "shop.t"), expected)

TEST(an_unavailable_value_is_kept_within_a_batch_and_across_commits)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("e", INSERT("{'id':1,'n':1,'big':'long','list':[1,2]}"),
               UPDATE("{'id':1,'n':2,'big':" UNAVAILABLE ",'list':[3]}"));
    test_shell(RUN "--key id", 0, "Ingested 2 rows in 1 commit");
    ROWS("1,2,long,[3]");
    TEST_LINES("e", UPDATE("{'id':1,'n':3,'big':" UNAVAILABLE ",'list':[95,95,100,101,98,101,122,"
                           "105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,"
                           "117,101]}"));
    test_shell(RUN, 0, "Ingested 1 row in");
    test_shell("tarn compact shop.t", 0, "");
    ROWS("1,3,long,[3]");
    TEST_LINES("e", UPDATE("{'id':1,'n':4,'big':'gone?','list':null}"));
    test_shell(RUN "--unavailable 'gone?'", 0, "");
    ROWS("1,4,long,null");
    test_lake_end(lake);
}

TEST(a_change_of_key_takes_unavailable_values_along)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("e", "{'id':1}\t" INSERT("{'id':1,'big':'one'}"),
               "{'id':2}\t" INSERT("{'id':2,'big':'two'}"));
    test_shell(RUN, 0, "");
    TEST_LINES(
        "e", "{'id':1}\t" EVENT_AT("t", "d", "{'id':1,'big':null}", "null", ",'lsn':7"),
        "{'id':1}\tnull",
        "{'id':5}\t" EVENT_AT("t", "c", "null", "{'id':5,'big':" UNAVAILABLE "}", ",'lsn':7"),
        "{'id':2}\t" EVENT_AT("t", "d", "{'id':2,'big':null}", "null", ",'lsn':8"), "{'id':2}\t",
        "{'id':6}\t" EVENT_AT("t", "c", "null", "{'id':6,'big':'x'}", ",'lsn':8"),
        "{'id':7}\t" EVENT("u", "{'id':6,'big':'x'}", "{'id':7,'big':" UNAVAILABLE "}"));
    test_shell(RUN "--interval 0", 0, "");
    ROWS("5,one; 7,x");

    TEST_LINES("e", EVENT_AT("t", "d", "{'id':5}", "null", ",'lsn':9"),
               EVENT_AT("t", "c", "null", "{'id':8,'big':" UNAVAILABLE "}", ",'lsn':10"));
    test_shell(RUN, 1, "e, line 11: shop.t: column 'big' is unavailable");
    ROWS("7,x");
    test_lake_end(lake);
}

TEST(deletes_tombstones_truncations_and_other_messages_leave_the_right_rows)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("e", "{'id':0}\tnull", EVENT("r", "null", "{'id':9,'v':'old'}"),
               EVENT("t", "null", "null"), "{'ts_ms':1}", "null", "{'schema':null,'payload':null}",
               "{'status':'BEGIN','id':'571:53','event_count':null}",
               "{'source':{'db':'shop'},'ddl':'ALTER TABLE t'}", EVENT("m", "null", "null"),
               INSERT("{'id':1,'v':'a'}"), INSERT("{'id':2,'v':'b'}"), INSERT("{'id':3,'v':'c'}"),
               UPDATE("{'id':1,'v':null}") "\t", "{'id':2}\t" EVENT("d", "null", "null"),
               "{'id':2}\tNULL", DELETE("{'id':4}"));
    test_shell(RUN "--key id", 0, "");
    ROWS("1,null; 3,c");

    TEST_LINES("e", UPDATE("{'id':1,'v':'z'}"), "{'id':3}\tnull");
    test_shell(RUN, 1, "line 18: this tombstone does not follow a delete");
    test_shell(RUN "--name debezium --table shop.t", 0, "");
    ROWS("1,z");
    TEST_LINES("f", "{'schema':{'type':'struct','name':'srv.shop.t.Key','fields':[{'type':'int64',"
                    "'field':'id'}]},'payload':{'id':1}}\tnull");
    test_shell("tarn ingest debezium f", 0, "");
    ROWS("");
    test_lake_end(lake);
}

TEST(a_row_moves_between_partitions_in_one_commit)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("e", "{'id':1}\t" INSERT("{'id':1,'zone':'eu','v':'a'}"));
    test_shell(RUN "--partition-by 'shop.t=zone'", 0, "");
    TEST_LINES("e", "{'id':1}\t" EVENT("u", "{'id':1,'zone':'eu','v':'a'}",
                                       "{'id':1,'zone':'us','v':'b'}"));
    test_shell(RUN "--interval 0 --batch 1", 0, "in 1 commit");
    ROWS("1,us,b");
    test_shell_prints("tarn read shop.t --version 1", "id,zone,v\n1,eu,a\n");
    test_shell("tarn read shop.t --version 3", 1, "");

    TEST_LINES("e", "{'id':1}\t" UPDATE("{'id':1,'zone':'eu','v':'c'}"));
    test_shell(RUN, 1, "does not say what they were");
    ROWS("1,us,b");
    test_lake_end(lake);
}

TEST(a_row_is_not_left_in_its_old_partition_when_events_have_no_keys)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("e", INSERT("{'id':1,'zone':'eu','v':'a'}"), UPDATE("{'id':1,'zone':'us','v':'b'}"));
    test_shell(RUN "--key id --partition-by zone", 1, "line 2: shop.t: the table's key has more");
    test_shell(RUN, 1, "name them all with --key");
    ROWS("1,eu,a");
    test_shell(RUN "--key id,zone", 0, "Ingested 1 row");
    test_lake_end(lake);
}

#define FROM_POSTGRES(op, before, after) \
    EVENT_AT("t", op, before, after, ",'connector':'postgresql'")
#define PUT(row) FROM_POSTGRES("c", "null", row)
#define DROP(row) FROM_POSTGRES("d", row, "null")

static const char *const goes_by_n[] = {"--key id,n --partition-by n", "--key id --sequence n"};
static const char *const batches[] = {"", "--batch 1"};

/* The column's default is 7. Only rows 3 and 6 are deleted with their real values. */
TEST_EACH(a_delete_finds_its_row_whatever_debezium_makes_up_for_the_old_one, 4)
{
    test_lake *lake = test_jobs_start();
    const char *run = test_printf(RUN "--key id %s", batches[_i / 2]);

    test_shell(test_printf("tarn create shop.t --schema 'id int64, n int64 not null' %s",
                           goes_by_n[_i % 2]),
               0, "");
    TEST_LINES("e", PUT("{'id':1,'n':9}"), PUT("{'id':2,'n':9}"), PUT("{'id':4,'n':9}"),
               PUT("{'id':5,'n':9}"), PUT("{'id':7,'n':9}"), DROP("{'id':1,'n':7}"));
    test_shell(run, 0, "");
    ROWS("2,9; 4,9; 5,9; 7,9");
    TEST_LINES("e", DROP("{'id':2,'n':0}"), PUT("{'id':3,'n':0}"), DROP("{'id':3,'n':0}"),
               DROP("{'id':4,'n':7}"), PUT("{'id':4,'n':10}"), DROP("{'id':4,'n':7}"),
               PUT("{'id':4,'n':11}"), FROM_POSTGRES("u", "{'id':5,'n':7}", "{'id':5,'n':12}"),
               DROP("{'id':6,'n':1}"), FROM_POSTGRES("u", "{'id':7,'n':7}", "{'id':8,'n':9}"));
    test_shell(run, 0, "");
    ROWS("4,11; 5,12; 8,9");
    test_lake_end(lake);
}

#define KEYS 40

TEST(rows_that_come_go_and_move_at_random_end_in_their_last_partitions)
{
    test_lake *lake = test_jobs_start();
    uint64_t seed = test_seed(0);
    int parts[KEYS] = {0}; /* 0: no row */
    const char *expected = "";

    for (int i = 0; i < 600; i++) {
        int id = (int)test_below(&seed, KEYS);
        int part = parts[id] && test_below(&seed, 2) ? 0 : 1 + (int)test_below(&seed, 3);
        const char *row = test_printf("{'id':%d,'n':%d}", id, part);
        const char *old = test_printf("{'id':%d,'n':%d}", id, part ? parts[id] : 2);
        TEST_LINES("e", !parts[id] ? test_printf(PUT("%s"), row)
                        : part     ? test_printf(FROM_POSTGRES("u", "%s", "%s"), old, row)
                                   : test_printf(DROP("%s"), old));
        parts[id] = part;
    }
    test_shell(RUN "--key id --partition-by n --buckets 1 --batch 2K", 0, "");
    for (int id = 0; id < KEYS; id++) {
        if (parts[id])
            expected = test_printf("%s%s%d,%d", expected, *expected ? ";" : "", id, parts[id]);
    }
    ROWS(test_sorted_text(lake, test_batch(&lake->arena, "id int64, n int64", expected)));
    test_lake_end(lake);
}

TEST(an_old_row_that_may_be_made_up_is_refused_where_the_key_cannot_stand_in_for_it)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("e", PUT("{'id':1,'n':9,'v':'a'}"));
    test_shell(RUN "--key id --partition-by n", 0, "");
    TEST_LINES("e", DROP("{'id':1,'n':7,'v':''}"), PUT("{'id':2,'n':9,'v':" UNAVAILABLE "}"));
    test_shell(RUN "--quarantine bad", 1, "name the source's key with --key");
    test_shell(RUN "--key id", 1, "line 3: shop.t: the row changes its key and lacks some values");
    ROWS("1,9,a");

    test_shell("tarn create s --schema 'id int64, n int64 not null' --key id --sequence n", 0, "");
    TEST_LINES("f", EVENT_AT("t", "c", "null", "{'id':1,'n':9}", ",'lsn':9"),
               EVENT_AT("t", "d", "{'id':1,'n':7}", "null", ",'lsn':7,'connector':'postgresql'"));
    test_shell("tarn ingest debezium f --table s", 1, "line 2: default.s: this delete comes after");
    ck_assert_str_eq(test_table_rows(lake, "s"), "1,9");
    test_lake_end(lake);
}

static const char *const wrong_options[] = {
    "--key di",
    "--key id --partition-by zone",
    "--partition-by 'day(id)'",
    "--set compression=nope",
    "--key id --buckets 4000000000",
    "--table bad",
    "--table a.",
    "--namespace $(printf %0300d 0)",
};

TEST(a_fault_of_the_options_stops_the_job_even_with_a_quarantine)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("first", EVENT_AT("u", "c", "null", "{'id':1}", ""));
    test_shell("tarn ingest debezium first --name j", 0, "");
    TEST_LINES("e", INSERT("{'id':1}"), INSERT("{'id':2}"));
    for (size_t i = 0; i < TARN_COUNT(wrong_options); i++)
        test_shell(test_printf(RUN "--name j --quarantine bad %s", wrong_options[i]), 1,
                   "e, line 1: ");
    test_shell(RUN "--name j --quarantine bad --key id", 0, "Ingested 2 rows");
    ck_assert_str_eq(test_table_rows(lake, "bad"), "");
    test_lake_end(lake);
}

TEST(a_job_quarantines_nothing_until_it_has_applied_a_row)
{
    test_lake *lake = test_jobs_start();
    const char *run = RUN "--name j --quarantine bad --interval 0 --batch 1";

    TEST_LINES("e", "{'ts_ms':1}", "junk", "{'op':'c','after':{'id':1}}");
    test_shell(run, 1, "only bad records (2), so its options may be wrong");
    test_shell(run, 1, "e, line 2: invalid JSON");
    test_shell("yes junk | tarn ingest debezium - --quarantine bad", 1, "only bad records (1000)");
    ck_assert_str_eq(test_table_rows(lake, "bad"), "");
    test_shell(test_printf("%s --table shop.t", run), 0, "1 quarantined");
    ROWS("1");
    TEST_LINES("e", "junk");
    test_shell(run, 0, "1 quarantined");
    test_lake_end(lake);
}

#define FROM(source, row) \
    "{'op':'c','after':" row ",'source':{'schema':'shop','table':'t'," source "}}"

TEST(tables_of_one_name_in_two_databases_do_not_overwrite_each_other)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("e", FROM("'name':'eu','db':'a'", "{'id':1,'v':'a'}"),
               FROM("'name':'eu','db':'b'", "{'id':1,'v':'b'}"));
    test_shell(
        RUN "--key id", 1,
        "line 2: shop.t: its rows are from the database 'eu.a', and this one is from 'eu.b'");
    TEST_LINES("f", FROM("'name':'us','db':'a'", "{'id':1,'v':'c'}"));
    test_shell("tarn ingest debezium f", 1, "this one is from 'us.a'");
    ROWS("1,a");
    test_shell(RUN "--table shop.t", 0, "");
    ROWS("1,b");
    test_shell("tarn alter shop.t unset ingest.database; tarn ingest debezium f", 0, "");
    ROWS("1,c");
    test_lake_end(lake);
}

TEST(a_table_without_a_key_loses_one_equal_row_for_each_delete)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("e", INSERT("{'a':1,'b':'x\\u0000'}"), INSERT("{'a':1,'b':'x\\u0000'}"),
               INSERT("{'a':1,'b':null}"), INSERT("{'a':2,'b':'big'}"));
    test_shell(RUN, 0, "shop.t was created with no key");
    TEST_LINES("e", DELETE("{'a':1,'b':'x\\u0000'}"), DELETE("{'a':1,'b':null}"),
               EVENT("u", "{'a':2,'b':'big'}", "{'a':3,'b':" UNAVAILABLE ",'c':true}"));
    test_shell(RUN, 0, "");
    test_shell_prints("tarn read shop.t --format jsonl | sort",
                      test_json("{'a':1,'b':'x\\u0000','c':null}\n{'a':3,'b':'big','c':true}\n"));

    TEST_LINES("e", DELETE("{'a':4,'b':null}"));
    test_shell(RUN, 1, "e, line 8: shop.t has no row with these values");
    TEST_LINES("e", UPDATE("{'a':3}"));
    test_shell(RUN "--quarantine bad", 0, "2 quarantined");
    test_shell_prints("tarn read bad --columns position | sort", "8\n9\nposition\n");
    test_lake_end(lake);
}

typedef struct {
    const char *schema;
    const char *json;
    const char *type;
    const char *value; /* in JSON */
} typed_value;

#define NAMED(literal, name) "'type':'" literal "','name':'io.debezium." name "'"
#define DECIMAL(scale, precision)                                                                  \
    "'type':'bytes','name':'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'" #scale \
    "','connect.decimal.precision':'" #precision "'}"
#define LIST(items) "'type':'array','items':{" items "}"
#define VARYING NAMED("struct", "data.VariableScaleDecimal")
#define UUID "'f79c3e09-677c-4bbd-a479-3f349cb785e7'"

static const typed_value typed_values[] = {
    {DECIMAL(4, 9), "'CSo='", "decimal(9,4)", "0.2346"},
    {DECIMAL(2, 9), "'/w=='", "decimal(9,2)", "-0.01"},
    {DECIMAL(2, 9), "12.5", "decimal(9,2)", "12.50"},
    {DECIMAL(0, 38), "'tMSzV6V5O4X2dd3AAAAAAQ=='", "decimal(38,0)",
     "-99999999999999999999999999999999999999"},
    {DECIMAL(-2, 20), "'ew=='", "decimal(22,0)", "12300"},
    {DECIMAL(5, 2), "'Cg=='", "decimal(5,5)", "0.00010"},
    {DECIMAL(30, 65), "'hQ=='", "string", "'-0.000000000000000000000000000123'"},
    {VARYING, "{'scale':3,'value':'BdI='}", "string", "'1.49'"},
    {VARYING, "{'scale':2,'value':'AA=='}", "string", "'0'"},
    {NAMED("int32", "time.Date"), "-1", "date", "'1969-12-31'"},
    {NAMED("int32", "time.Time"), "3723004", "time(ms)", "'01:02:03.004'"},
    {NAMED("int64", "time.MicroTime"), "1", "time(us)", "'00:00:00.000001'"},
    {NAMED("int64", "time.Timestamp"), "1529507596945", "timestamp(ms)",
     "'2018-06-20T15:13:16.945'"},
    {NAMED("int64", "time.MicroTimestamp"), "1529507596945104", "timestamp(us)",
     "'2018-06-20T15:13:16.945104'"},
    {NAMED("int64", "time.NanoTimestamp"), "1", "timestamp(ns)", "'1970-01-01T00:00:00.000000001'"},
    {NAMED("string", "time.ZonedTimestamp"), "'2018-06-20T17:13:16.5+02:00'", "timestamp(us, UTC)",
     "'2018-06-20T15:13:16.500Z'"},
    {NAMED("string", "time.ZonedTimestamp"), "'2018-06-20T13:37:03Z'", "timestamp(us, UTC)",
     "'2018-06-20T13:37:03Z'"},
    {NAMED("string", "time.ZonedTimestamp"), "'infinity'", "timestamp(us, UTC)",
     "'+294247-01-10T04:00:25.200Z'"},
    {NAMED("string", "time.IsoDate"), "'2019-07-09Z'", "date", "'2019-07-09'"},
    {NAMED("string", "time.ZonedTime"), "'15:13:16Z'", "string", "'15:13:16Z'"},
    {NAMED("int64", "time.MicroDuration"), "90000000", "duration(us)", "'PT90S'"},
    {NAMED("int32", "time.Year"), "2027", "int32", "2027"},
    {"'type':'int64','name':'org.apache.kafka.connect.data.Timestamp'", "0", "timestamp(ms)",
     "'1970-01-01T00:00:00'"},
    {NAMED("string", "data.Json"), "'{\\'a\\':[1]}'", "json", "{'a':[1]}"},
    {NAMED("string", "data.Uuid"), UUID, "uuid", UUID},
    {NAMED("string", "data.EnumSet"), "'a,\\u00e9\\ud83d\\ude00'", "string",
     "'a,\u00e9\U0001f600'"},
    {NAMED("bytes", "data.Bits"), "'BQ=='", "binary", "'05'"},
    {"'type':'double'", "'NaN'", "float64", "'nan'"},
    {"'type':'float'", "0.1", "float32", "0.1"},
    {"'type':'int16'", "-32768", "int16", "-32768"},
    {"'type':'boolean'", "true", "bool", "true"},
    {LIST(NAMED("int32", "time.Date")), "[1,null]", "list<date>", "['1970-01-02',null]"},
    {LIST(DECIMAL(2, 9)), "['/w==']", "list<decimal(9,2)>", "[-0.01]"},
    {"'type':'map','keys':{'type':'string'},'values':{'type':'string'}", "{'k':'v'}",
     "map<string, string>", "{'k':'v'}"},
    {"'type':'map','keys':{'type':'int32'},'values':{'type':'bytes'}", "[[1,'AQ==']]",
     "map<int32, binary>", "{'1':'01'}"},
    {NAMED("struct", "data.geometry.Geometry") ",'fields':[{'type':'bytes','field':'wkb'},"
                                               "{'type':'int32','field':'srid'}]",
     "{'wkb':'AQI=','srid':4326}", "struct<wkb binary, srid int32>", "{'wkb':'0102','srid':4326}"},
};

static const char *with_schema(const char *connector, const char *fields, const char *op,
                               const char *row)
{
    return test_printf("{'schema':{'type':'struct','fields':[{'type':'struct','field':'after',"
                       "'fields':[{'type':'int32','field':'id'}%s]},{'type':'struct','field':"
                       "'source','name':'io.debezium.connector.%s.Source'}]},'payload':{'after':"
                       "{'id':1%s},'source':{'db':'x','schema':'shop','table':'t'},'op':'%s'}}",
                       fields, connector, row, op);
}

TEST(logical_types_keep_their_values_whatever_the_time_zone)
{
    test_lake *lake = test_jobs_start();
    const char *fields = "";
    const char *row = "";
    const char *columns = "id int32";
    const char *values = "{'id':1";

    for (size_t i = 0; i < TARN_COUNT(typed_values); i++) {
        fields = test_printf("%s,{%s,'field':'c%zu'}", fields, typed_values[i].schema, i);
        row = test_printf("%s,'c%zu':%s", row, i, typed_values[i].json);
        columns = test_printf("%s, c%zu %s", columns, i, typed_values[i].type);
        values = test_printf("%s,'c%zu':%s", values, i, typed_values[i].value);
    }
    TEST_LINES("e", with_schema("postgresql", fields, "c", row));
    test_shell("TZ=XXX-9 " RUN "--key id", 0, "");
    ck_assert_str_eq(test_table_columns("shop.t"), columns);
    test_shell_prints("tarn read shop.t --format jsonl", test_json(test_printf("%s}\n", values)));
    test_lake_end(lake);
}

TEST(the_placeholder_is_known_in_each_type)
{
    static const char fields[] =
        ",{'type':'bytes','field':'a'},{" NAMED("string", "data.Json") ",'field':'b'},{" LIST(
            NAMED("string", "data.Uuid")) ",'field':'c'},{'type':'map','keys':{'type':'string'},"
                                          "'values':{'type':'string'},'field':'d'},{" LIST(
                                              DECIMAL(1, 9)) ",'field':'e'}";
    test_lake *lake = test_jobs_start();

    TEST_LINES("e",
               with_schema("postgresql", fields, "c", ",'a':'AQ==','b':'1','c':[],'d':{},'e':[]"),
               with_schema("postgresql", fields, "u",
                           ",'a':'YWI=','b':'{\\'ab\\':\\'ab\\'}','d':{'ab':'ab'},"
                           "'c':['187ef443-6122-31cc-af40-dc2b92f0eba0'],'e':['A8o=','A9Q=']"));
    test_shell(RUN "--key id --unavailable ab", 0, "Ingested 2 rows");
    ROWS("1,01,1,[],[],[]");
    test_lake_end(lake);
}

TEST(columns_follow_the_schema_and_a_declared_type_is_kept)
{
    test_lake *lake = test_jobs_start();

    test_shell("tarn create shop.t --schema 'id int32, n decimal(9,3)' --key id", 0, "");
    TEST_LINES(
        "e", with_schema("mysql", ",{'type':'int16','field':'_version'}", "c", ",'_version':1"),
        with_schema("mysql",
                    ",{'type':'int64','field':'_version'},{" VARYING
                    ",'field':'n'},{" NAMED("int64", "time.MicroTime") ",'field':'a \\'b'}",
                    "u", ",'_version':70000,'n':{'scale':1,'value':'Dw=='},'a \\'b':-90000000000"));
    test_shell(RUN, 0, "in 1 commit");
    ck_assert_str_eq(test_table_columns("shop.t"),
                     "id int32, n decimal(9,3), __version int64, a \"b duration(us)");
    ROWS("1,1.500,70000,-PT90000S");

    TEST_LINES(
        "e", with_schema("mysql", ",{'type':'string','field':'_version'}", "u", ",'_version':'7'"),
        with_schema("mysql", ",{'type':'boolean','field':'n'}", "u", ",'n':true"));
    test_shell(RUN, 1, "e, line 4: shop.t: column 'n' cannot follow the source's type");
    ROWS("1,1.500,7,-PT90000S");
    test_lake_end(lake);
}

TEST(without_a_schema_types_grow_with_the_values_or_are_the_tables)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("e", INSERT("{'id':1,'a':null,'b':1,'c':0.5,'d':{'x':1},'e':'2027-01-01'}"),
               INSERT("{'id':2,'a':[1],'B':2.25,'c':1e300,'d':{'y':'z'},'e':7}"));
    test_shell(RUN "--key id", 0, "in 1 commit");
    ck_assert_str_eq(test_table_columns("shop.t"),
                     "id int64, a list<int64>, b decimal(21,2), "
                     "c float64, d struct<x int64, y string>, e string");
    ROWS("1,null,1.00,0.5,{1,null},2027-01-01; 2,[1],2.25,1e+300,{null,z},7");

    test_shell("tarn create shop.u --key id --schema 'id int8, d date, n decimal(9,4), b binary'",
               0, "");
    TEST_LINES("e", EVENT_AT("u", "c", "null", "{'id':1,'d':1,'n':'CSo=','b':'AQ=='}", ""),
               EVENT_AT("u", "c", "null", "{'id':2,'d':'2027-01-02','n':'1.5'}", ""),
               EVENT_AT("u", "c", "null", "{'id':300,'n':'1234'}", ""));
    test_shell(RUN, 1, "could be digits or base64");
    test_shell(RUN "--decimals text", 0, "");
    ck_assert_str_eq(test_table_rows(lake, "shop.u"), "1,1970-01-02,0.2346,01; 2,2027-01-02,1.5000,"
                                                      "null; 300,null,1234.0000,null");
    test_lake_end(lake);
}

static const tarn_pair bad_records[] = {
    {"{'op':'c','after':{'id':2", "invalid JSON at byte 26"},
    {"{'id':2}", "not a Debezium event"},
    {EVENT("x", "null", "null"), "op is 'x'"},
    {EVENT("c", "null", "null"), "no row in 'after'"},
    {EVENT("d", "null", "null"), "neither a key nor a row"},
    {EVENT("c", "null", "'{}'"), "'after' is not an object"},
    {INSERT("{'id':null}"), "no value for the key column 'id'"},
    {INSERT("{'id':2,'n':'many'}"), "column 'n': 'many' is not a valid int64"},
    {INSERT("{'id':2,'n':1,'n':2}"), "'n' is given twice"},
    {INSERT("{'id':2,'s':'\xff'}"), "not UTF-8"},
    {INSERT("{'id':2,'a\\u0000':1}"), "has a NUL"},
    {"{'other':2}\t" INSERT("{'id':2,'other':2}"), "'other' is in the source's key"},
    {"{'op':'c','after':{'id':2}}", "has no source.table"},
    {"5\t" INSERT("{'id':2}"), "the key: 5 is not an object"},
};

TEST(a_bad_record_stops_the_job_after_what_came_before_or_is_quarantined)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("e", INSERT("{'id':0,'n':0,'s':''}"), INSERT("{'id':1,'n':1,'s':'a'}"),
               DELETE("{'id':0}"));
    for (size_t i = 0; i < TARN_COUNT(bad_records); i++)
        TEST_LINES("e", bad_records[i].name);
    TEST_LINES("e", INSERT("{'id':3,'n':3,'s':'c'}"));
    test_shell(RUN "--key id", 1, "e, line 4: invalid JSON");
    ROWS("1,1,a");

    test_shell(RUN "--quarantine bad --json", 0,
               test_printf("{\"rows\":1,\"rows_quarantined\":%zu,", TARN_COUNT(bad_records)));
    ROWS("1,1,a; 3,3,c");
    tarn_batch *bad = test_scan(
        lake, test_lake_open(lake, "bad", (tarn_client_options){0}),
        &(tarn_scan_options){.columns = &TEST_STRINGS("position", "reason", "record", "raw")});
    ck_assert_uint_eq(bad->length, TARN_COUNT(bad_records));
    for (size_t i = 0; i < bad->length; i++) {
        tarn_bytes reason = tarn_column_bytes(bad->children[1], i);
        tarn_bytes record =
            tarn_column_bytes(bad->children[tarn_column_is_valid(bad->children[2], i) ? 2 : 3], i);
        const char *text = test_printf("%.*s", (int)reason.len, reason.data);
        REQUIRE(tarn_column_value(bad->children[0], i).integer == (int)i + 4 &&
                    strstr(text, bad_records[i].value) &&
                    tarn_bytes_equal(record, tarn_bytes_of(test_json(bad_records[i].name))),
                "%s: %s", bad_records[i].name, text);
    }
    tarn_column_release(bad);
    test_lake_end(lake);
}

TEST(a_row_that_breaks_a_constraint_is_named_by_its_line)
{
    test_lake *lake = test_jobs_start();

    test_shell("tarn create shop.t --schema 'id int64, n int64' --key id --check 'big=n > 0'", 0,
               "");
    TEST_LINES("e", INSERT("{'id':1,'n':1}"), INSERT("{'id':2,'n':0}"), INSERT("{'id':3,'n':3}"));
    test_shell(RUN, 1, "e, line 2: constraint 'big'");
    test_shell(RUN "--quarantine bad", 0, "1 quarantined");
    ROWS("1,1; 3,3");
    test_shell_prints("tarn read bad --columns table_name,source,position",
                      "table_name,source,position\nshop.t,e,2\n");
    test_lake_end(lake);
}

TEST(names_stay_text_and_two_tables_never_share_one)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES(
        "e", EVENT_AT("a.b", "c", "null", "{'x\\' --':'\\u0027;','v':'big'}", ""),
        EVENT_AT("a.b", "u", "{'x\\' --':'\\u0027;'}", "{'x\\' --':'\\u0000)','v':" UNAVAILABLE "}",
                 ""),
        EVENT_AT("a.b", "u", "{'x\\' --':'\\u0000)'}", "{'x\\' --':'z','v':" UNAVAILABLE "}", ""),
        EVENT_AT("\\u001b[2J", "c", "null", "{'x':1}", ""));
    test_shell(RUN "--key 'a_b=\"x\"\" --\"'", 0, "");
    ck_assert_str_eq(test_table_rows(lake, "shop.a_b"), "z,big");
    ck_assert_str_eq(test_table_rows(lake, "shop._[2J"), "1");
    TEST_LINES("e", EVENT_AT("a_b", "c", "null", "{'x':1}", ""));
    test_shell(RUN, 1, "shop.a_b holds the source's 'shop.a\\.b', so it cannot also hold");
    test_lake_end(lake);
}

TEST(records_past_a_limit_are_refused)
{
    test_lake *lake = test_jobs_start();
    tarn_builder wide = {0};

    for (int i = 0; i < 4096; i++)
        tarn_builder_printf(&wide, ",'c%d':1", i);
    TEST_LINES("e", test_printf(INSERT("{'id':1%s}"), tarn_builder_string(&wide)));
    test_shell(RUN, 1, "more than 4096 columns");
    test_shell("head -c 68000000 /dev/zero | tr '\\0' ' ' | tarn ingest debezium - --quarantine q",
               1, "standard input, line 1: the record is over 64 MiB");
    ROWS("none");
    tarn_builder_free(&wide);
    test_lake_end(lake);
}
