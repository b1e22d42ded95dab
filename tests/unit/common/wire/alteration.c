#include "common/wire/alteration.h"

#include "common/expr/constraint.h"
#include "tests/support/catalog.h"
#include "tests/support/columns.h"

#define COLUMNS                                                                                   \
    "id int32 not null, seq int8 not null, p int8, n int32 not null, f float32, d decimal(9,2), " \
    "s struct<a int8, b int8>, one struct<a int8>, l list<struct<a int8>>, m map<int8, int8>"

#define STEP(...) TEST_ALTERATION(__VA_ARGS__)
#define STEPS(...) ((const test_alteration[]){__VA_ARGS__, {0}})

static tarn_arena arena;

static void number(tarn_type *type, int32_t *last_id)
{
    for (size_t i = 0; i < type->child_count; i++) {
        type->children[i].id = ++*last_id;
        number(&type->children[i].type, last_id);
    }
}

/* With a key, a sequence and a partition column, and a check on `f` and `s.b`. */
static tarn_definition example(void)
{
    static size_t key;
    static tarn_partition_part part = {.column = 2};
    static tarn_merge_operator operators[16];
    tarn_definition table = {
        *test_schema(&arena, COLUMNS), operators, 1, &key, 1, 1, 1, &part, 0, NULL};
    tarn_evolution evolution;
    int32_t last_id = 0;

    number(&table.schema, &last_id);
    OK(tarn_evolution_open(&evolution, &arena, &table, last_id, NULL, 0, &err));
    OK(tarn_constraint_add_check(&evolution, "sane", "F<1 OR`s`.b=length('f')", 0, &err));
    tarn_evolution_close(&evolution);
    return evolution.definition;
}

static tarn_status alter(tarn_definition *table, const test_alteration *steps, tarn_error *err)
{
    Tarn__V1__Change change = TARN__V1__CHANGE__INIT;
    Tarn__V1__Alteration *messages[8];
    tarn_evolution evolution;

    for (change.alterations = messages; steps->kind; steps++)
        messages[change.n_alterations++] = test_alteration_message(*steps);
    TARN_TRY(tarn_evolution_open(&evolution, &arena, table, 100, NULL, 0, err));
    tarn_status status = tarn_wire_alter(&evolution, table, &change, 5, err);
    *table = evolution.definition;
    tarn_evolution_close(&evolution);
    return status;
}

static const char *type_of(const tarn_definition *table, const char *column)
{
    return tarn_arena_string(&arena,
                             tarn_type_name(&tarn_schema_find(&table->schema, column)->type).text);
}

TEST(paths_reach_into_structs_lists_and_maps)
{
    tarn_definition table = example();

    OK(alter(&table,
             STEPS(STEP(ADD, "l.b", "null"), STEP(WIDEN, "l.element.a", "int16"),
                   STEP(WIDEN, "m.key", "int64"), STEP(WIDEN, "m", "map<int64, int32>"),
                   STEP(ADD, "unit price", "int8"), STEP(ADD, "\"a.b\"", "int8"),
                   STEP(WIDEN, "l.b", "list<string>")),
             &err));
    ck_assert_str_eq(type_of(&table, "l"), "list<struct<a int16, b list<string>>>");
    ck_assert_str_eq(type_of(&table, "m"), "map<int64, int32>");
    OK(alter(&table, STEPS(STEP(WIDEN, "a.b", "int16"), STEP(DROP, "unit price")), &err));
    ck_assert_str_eq(type_of(&table, "a.b"), "int16");
    ck_assert_ptr_null(tarn_schema_find(&table.schema, "unit price"));
}

TEST(names_swap_directly_or_through_a_third)
{
    tarn_definition table = example();

    OK(alter(&table, STEPS(STEP(RENAME, "n", .name = "d"), STEP(RENAME, "d", .name = "n")), &err));
    ck_assert_str_eq(type_of(&table, "d"), "int32");
    OK(alter(&table,
             STEPS(STEP(RENAME, "n", .name = "x"), STEP(RENAME, "d", .name = "n"),
                   STEP(RENAME, "x", .name = "d")),
             &err));
    ck_assert_str_eq(type_of(&table, "n"), "int32");
    FAILS(alter(&table, STEPS(STEP(RENAME, "n", .name = "d")), &err), TARN_INVALID,
          "\"d\" appears twice");
}

TEST(a_check_is_respelled_and_its_text_is_left_alone)
{
    tarn_definition table = example();

    ck_assert_str_eq(table.constraints[0].condition, "f<1 OR`s`.b=length('f')");
    OK(alter(&table,
             STEPS(STEP(RENAME, "f", .name = "null"), STEP(RENAME, "s.b", .name = "x\" OR \"y"),
                   STEP(RENAME, "s", .name = "`")),
             &err));
    ck_assert_str_eq(table.constraints[0].condition,
                     "\"null\"<1 OR````.\"x\"\" OR \"\"y\"=length('f')");
}

TEST(not_null_holds_once_it_is_confirmed_and_goes_with_its_column)
{
    tarn_definition table = example();

    OK(alter(&table, STEPS(STEP(ADD_NOT_NULL, "D"), STEP(ADD_NOT_NULL, "d")), &err));
    ck_assert(table.constraint_count == 2 && tarn_schema_find(&table.schema, "d")->nullable);
    table.constraints[1].added_version = 4;
    OK(alter(&table, STEPS(STEP(CONFIRM, .name = "d_not_null", .scanned_version = 4)), &err));
    ck_assert(!tarn_schema_find(&table.schema, "d")->nullable);

    tarn_definition relaxed = table;
    OK(alter(&relaxed, STEPS(STEP(DROP_NOT_NULL, "d")), &err));
    ck_assert(relaxed.constraint_count == 1 && tarn_schema_find(&relaxed.schema, "d")->nullable);
    OK(alter(&table, STEPS(STEP(DROP, "d")), &err));
    ck_assert_uint_eq(table.constraint_count, 1);
}

TEST(what_cannot_be_done_is_refused_with_its_reason)
{
    const struct {
        test_alteration step;
        const char *reason;
    } cases[] = {
        {STEP(DROP, "id"), "cannot drop \"id\": it is part of the key"},
        {STEP(DROP, "seq"), "it is the sequence column"},
        {STEP(DROP, "p"), "partitioned by it"},
        {STEP(DROP, "f"), "the constraint \"sane\" reads it"},
        {STEP(DROP, "s"), "the constraint \"sane\" reads it"},
        {STEP(DROP, "s.b"), "the constraint \"sane\" reads it"},
        {STEP(DROP, "one.a"), "the only field of its struct"},
        {STEP(DROP, "l.element"), "can only be widened or made nullable"},
        {STEP(DROP, "nope"), "the columns are id, seq"},
        {STEP(DROP, "s.nope"), "no field \"nope\" in struct<a int8, b int8>"},
        {STEP(DROP, "m.x"), "say key or value"},
        {STEP(ADD, "N", "int64"), "\"n\" is there already, as int32"},
        {STEP(ADD, "c", "int8 NOT NULL"), "NOT NULL cannot come with the type"},
        {STEP(ADD, "c", "list<struct<>>"), "a struct with no fields"},
        {STEP(ADD, "_change", "string"), "reserved"},
        {STEP(ADD, "x.y", "string"), "put the name in double quotes"},
        {STEP(ADD, "", "string"), "cannot be empty"},
        {STEP(RENAME, "n", .name = "_tarn_op"), "reserved"},
        {STEP(RENAME, "m.key", .name = "k"), "a map's key can only be widened"},
        {STEP(WIDEN, "n", "int16"), "it is int32, and int16 cannot hold every such value"},
        {STEP(WIDEN, "n", "uint32"), "uint32 cannot hold"},
        {STEP(WIDEN, "n", "string"), "int32 does not widen to string"},
        {STEP(WIDEN, "id", "float64"), "its rows would belong in other buckets"},
        {STEP(WIDEN, "p", "decimal(9,2)"), "partitioned by it"},
        {STEP(WIDEN, "s.b", "float32"), "drop the constraint first"},
        {STEP(WIDEN, "n", "float32"), "int32 does not widen to float32"},
        {STEP(WIDEN, "d", "decimal(9,3)"), "decimal(9,3) cannot hold"},
        {STEP(WIDEN, "s", "struct<a int64>"), "cannot hold every such value"},
        {STEP(WIDEN, "f", "float64"), "drop the constraint first"},
        {STEP(DROP_NOT_NULL, "id"), "part of the key"},
        {STEP(DROP_NOT_NULL, "m.key"), "a map's key"},
        {STEP(ADD_NOT_NULL, "n"), "NOT NULL already"},
        {STEP(ADD_CHECK, .name = "sane", .condition = "n > 0"), "already: f<1"},
        {STEP(ADD_CHECK, .name = "c", .condition = "x > 0"), "no column \"x\""},
        {STEP(ADD_CHECK, .name = "c", .condition = "now() IS NULL"), "cannot read the clock"},
        {STEP(DROP_CONSTRAINT, .name = "c"), "no constraint \"c\""},
        {{.kind = 99}, "no alteration of kind 99"},
    };

    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_definition table = example();
        tarn_error err = {0};

        ck_assert_int_ne(alter(&table, STEPS(cases[i].step), &err), TARN_OK);
        ck_assert_msg(strstr(err.message, cases[i].reason), "%s", err.message);
    }
}

TEST(an_input_needs_only_what_can_be_added_or_widened)
{
    static const char *const cases[][2] = {
        {COLUMNS, ""},
        {"n float64, d int64, id decimal(20,2)", ""},
        {"n decimal(3,2), d decimal(5,4)", "widen n to decimal(12,2); widen d to decimal(11,4)"},
        {"d decimal(38,37)", ""},
        {"ID int8, n string, d float64, f float64, s null, _change string, m list<int64>", ""},
        {"id int64, p uint8, d decimal(12,1)",
         "widen id to int64; widen p to int16; widen d to decimal(13,2)"},
        {"l fixed_list<struct<a int16, \"b c\" bool>, 2>",
         "widen l.element.a to int16; add l.element.\"b c\" bool"},
        {"x map<string, struct<y int8 not null>> not null", "add x map<string, struct<y int8>>"},
    };
    tarn_definition table = example();

    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        const char *needs = NULL;
        OK(tarn_evolve_needs(&arena, &table, test_schema(&arena, cases[i][0]), &needs, &err));
        ck_assert_str_eq(needs, cases[i][1]);
    }
}
