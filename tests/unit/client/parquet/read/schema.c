#include "client/parquet/read/schema.h"

#include "tests/support/columns.h"

#define ELEMENT(text, how, type, annotation, children)                                         \
    {                                                                                          \
        .name = {(const uint8_t *)(text), sizeof(text) - 1}, .repetition = TARN_PARQUET_##how, \
        .physical = TARN_PARQUET_##type, .converted = TARN_CONVERTED_##annotation,             \
        .child_count = (children)                                                              \
    }
#define GROUP(how, name, annotation, children) ELEMENT(name, how, GROUP, annotation, children)
#define INT(how, name) ELEMENT(name, how, INT32, NONE, 0)
#define ROOT GROUP(REQUIRED, "schema", NONE, 1)
#define OUTER_LIST ROOT, GROUP(OPTIONAL, "a", LIST, 1)

static const struct {
    const char *type;
    tarn_parquet_element elements[6];
} legacy[] = {
    {"list<int32>", {ROOT, INT(REPEATED, "a")}},
    {"list<struct<x int32>>", {ROOT, GROUP(REPEATED, "a", NONE, 1), INT(OPTIONAL, "x")}},
    {"list<int32>", {OUTER_LIST, INT(REPEATED, "element")}},
    {"list<int32>", {OUTER_LIST, GROUP(REPEATED, "bag", NONE, 1), INT(OPTIONAL, "array_element")}},
    {"list<struct<x int32, y int32>>",
     {OUTER_LIST, GROUP(REPEATED, "element", NONE, 2), INT(REQUIRED, "x"), INT(REQUIRED, "y")}},
    {"list<struct<x int32>>", {OUTER_LIST, GROUP(REPEATED, "array", NONE, 1), INT(REQUIRED, "x")}},
    {"list<struct<x int32>>",
     {OUTER_LIST, GROUP(REPEATED, "a_tuple", NONE, 1), INT(REQUIRED, "x")}},
    {"list<list<int32>>", {OUTER_LIST, GROUP(REPEATED, "array", LIST, 1), INT(REPEATED, "array")}},
    {"map<int32, int32>",
     {ROOT, GROUP(OPTIONAL, "a", MAP_KEY_VALUE, 1), GROUP(REPEATED, "map", NONE, 2),
      INT(REQUIRED, "k"), INT(OPTIONAL, "v")}},
    {"list<int32>",
     {ROOT, GROUP(OPTIONAL, "a", MAP, 1), GROUP(REPEATED, "key_value", NONE, 1),
      INT(REQUIRED, "key")}},
    {"list<struct<k int32, v int32>>",
     {OUTER_LIST, GROUP(REPEATED, "map", MAP_KEY_VALUE, 2), INT(REQUIRED, "k"),
      INT(OPTIONAL, "v")}},
    {"uint16", {ROOT, ELEMENT("a", OPTIONAL, INT32, UINT_16, 0)}},
    {"int64", {ROOT, ELEMENT("a", OPTIONAL, INT64, DATE, 0)}},
};

TEST_EACH(older_layouts_map_to_types, TARN_COUNT(legacy))
{
    const tarn_parquet_element *elements = legacy[_i].elements;
    tarn_arena arena = {0};
    tarn_parquet_tree tree;
    size_t count = 0;

    while (elements[count].name.data)
        count++;
    OK(tarn_parquet_tree_build(&arena, elements, count, &tree, &err));
    ck_assert(tarn_type_equal(&tree.schema.children[0].type, test_type(&arena, legacy[_i].type)));
    FAILS(tarn_parquet_tree_build(&arena, elements, count - 1, &tree, &err), TARN_CORRUPT,
          "damaged");
    tarn_arena_free(&arena);
}

TEST(nesting_past_the_limit_is_refused)
{
    tarn_parquet_element elements[1000];
    tarn_arena arena = {0};
    tarn_parquet_tree tree;

    for (size_t i = 0; i < TARN_COUNT(elements); i++)
        elements[i] = (tarn_parquet_element)GROUP(REPEATED, "a", NONE, 1);
    FAILS(tarn_parquet_tree_build(&arena, elements, TARN_COUNT(elements), &tree, &err),
          TARN_TOO_LARGE, "nested more than 32 levels");
    tarn_arena_free(&arena);
}
