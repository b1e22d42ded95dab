/* JSON objects as rows. The cut only pairs brackets; yajl reads, and checks, what lies between. */
#include "client/formats/json_column.h"
#include "client/formats/parser.h"
#include "common/base/ascii.h"

#include <stdlib.h>

/* A row takes room for every column, however few of them it names. */
#define PIECE_MAX_CELLS ((size_t)1 << 19)

typedef struct {
    tarn_parser base;
    const tarn_target *target; /* once bound */
} json_parser;

typedef struct {
    uint32_t start;
    uint32_t len;
} record;

/* The next quote, backslash or line feed. The chunk's own line feed ends the search. */
static inline size_t skip_string_text(const uint8_t *text, size_t at)
{
    const uint64_t ones = 0x0101010101010101U;

    for (;; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, text + at, sizeof word);
        uint64_t zeros = ((word ^ '"' * ones) - ones) | ((word ^ '\\' * ones) - ones) |
                         ((word ^ '\n' * ones) - ones);
        zeros &= ~word & 0x80 * ones;
        if (zeros)
            return at + (size_t)__builtin_ctzll(zeros) / 8;
    }
}

/* Just past the object that opens at `at`, or past a line end that breaks a string; or 0. */
static size_t find_end(const uint8_t *text, size_t len, size_t at)
{
    size_t depth = 0;

    for (; at < len; at++) {
        if (text[at] == '"') {
            for (at++; at < len; at += 2) {
                at = skip_string_text(text, at);
                if (text[at] != '\\')
                    break;
            }
            if (at < len && text[at] == '\n')
                return at + 1;
        } else if (text[at] == '{') {
            depth++;
        } else if (text[at] == '}' && --depth == 0) {
            return at + 1;
        }
    }
    return 0;
}

static tarn_status refuse_stray(tarn_chunk *chunk, size_t at, tarn_error *err)
{
    tarn_bytes line = tarn_chunk_rest_of_line(chunk, at);

    TARN_TRY(tarn_chunk_check(chunk, at + TARN_MIN(line.len, chunk->last ? line.len : 0), err));
    tarn_error_set(err, TARN_INVALID, "expected a JSON object for each row, but found '%.*s'",
                   TARN_QUOTED(line));
    return tarn_chunk_blame(chunk, at, TARN_INVALID, err);
}

static tarn_status cut(const tarn_parser *base, tarn_piece *piece, tarn_error *err)
{
    const tarn_target *target = ((const json_parser *)base)->target;
    size_t limit = target ? PIECE_MAX_CELLS / target->output.child_count : SIZE_MAX;
    tarn_chunk *chunk = &piece->chunk;
    const uint8_t *text = chunk->buffer->data;
    size_t at = 0;

    piece->count = piece->records.len = 0;
    while (at < chunk->len && piece->count < limit) {
        if (text[at] == '{') {
            size_t end = find_end(text, chunk->len, at);
            if (end == 0 && !chunk->last)
                break;
            record found = {(uint32_t)at, (uint32_t)((end ? end : chunk->len) - at)};
            tarn_builder_append(&piece->records, &found, sizeof found);
            piece->count++;
            at += found.len;
            if (text[at - 1] != '}') { /* broken, so what follows cannot be trusted */
                piece->used = at;
                return tarn_builder_check(&piece->records, err);
            }
        } else if (text[at] == (piece->in_array ? ']' : '[')) {
            piece->in_array = !piece->in_array;
            at++;
        } else if (tarn_ascii_is_space(text[at]) || text[at] == ',') {
            at++;
        } else if (piece->count > 0) {
            break; /* an earlier record may be the cause, and is to be told first */
        } else {
            return refuse_stray(chunk, at, err);
        }
    }
    piece->used = at;
    if (chunk->last && at == chunk->len && piece->in_array)
        return tarn_fail(err, TARN_INVALID, "%s is cut short: its array is never closed",
                         chunk->file);
    return tarn_builder_check(&piece->records, err);
}

static record record_at(const tarn_piece *piece, size_t row)
{
    return ((const record *)piece->records.data)[row];
}

static tarn_status parse_record(tarn_piece *piece, size_t row, tarn_json_tree *tree,
                                tarn_error *err)
{
    record place = record_at(piece, row);
    tarn_bytes text = {piece->chunk.buffer->data + place.start, place.len};
    tarn_status status = tarn_json_parse(tree, text, err);

    return tarn_chunk_blame(&piece->chunk, place.start + tree->failed_at, status, err);
}

static tarn_status guess(const tarn_parser *base, tarn_piece *piece, tarn_guess *columns,
                         tarn_error *err)
{
    tarn_guess_source source = {.spelling = &base->spelling, .chunk = &piece->chunk};
    tarn_json_tree tree = {0};
    tarn_status status = tarn_chunk_check(&piece->chunk, piece->used, err);

    for (size_t row = 0; row < piece->count && status == TARN_OK; row++) {
        source.offset = record_at(piece, row).start;
        status = parse_record(piece, row, &tree, err);
        if (status == TARN_OK)
            status = tarn_chunk_blame(&piece->chunk, source.offset,
                                      tarn_guess_object(columns, &source, &tree, err), err);
    }
    tarn_json_tree_free(&tree);
    return status;
}

static tarn_status bind(tarn_parser *base, tarn_arena *arena, tarn_target *target, tarn_error *err)
{
    (void)arena;
    TARN_TRY(tarn_target_bind_all(target, base->file, err));
    ((json_parser *)base)->target = target;
    return TARN_OK;
}

typedef struct {
    tarn_json_column *values;
    size_t length;
} column_so_far;

typedef struct {
    const tarn_target *target;
    tarn_json_tree tree;
    column_so_far *columns; /* one for each known column */
    tarn_appender *absent;  /* for a keyed table */
} conversion;

static tarn_status in_column(tarn_status status, const tarn_field *field, tarn_error *err)
{
    if (status != TARN_OK)
        tarn_error_prefix(err, "column '%s'", field->name);
    return status;
}

static tarn_status append_members(conversion *work, size_t row, tarn_error *err)
{
    const tarn_schema *known = &work->target->known;
    size_t likely = 0;

    TARN_JSON_EACH (member, tarn_json_root(&work->tree)) {
        tarn_bytes key = tarn_json_key(&work->tree, member);
        const char *name = (const char *)key.data;
        size_t index = likely;
        if (strlen(name) != key.len)
            return tarn_fail(err, TARN_INVALID, "the key that begins '%s' has a NUL in it", name);
        if (likely == known->child_count || strcmp(name, known->children[likely].name) != 0)
            TARN_TRY(tarn_target_find(work->target, name, &index, err));
        if (index == TARN_NO_COLUMN)
            continue;
        likely = index + 1;

        const tarn_field *field = &known->children[index];
        column_so_far *column = &work->columns[index];
        if (column->length++ > row)
            return tarn_fail(err, TARN_INVALID, "the key '%s' is given twice", name);
        if (member->kind == TARN_JSON_NULL && !field->nullable)
            return tarn_fail(err, TARN_INVALID, "column '%s' cannot be NULL", field->name);
        TARN_TRY(in_column(tarn_json_column_append(column->values, &work->tree, member, err), field,
                           err));
    }
    return TARN_OK;
}

static tarn_status append_row(conversion *work, size_t row, tarn_error *err)
{
    const tarn_schema *known = &work->target->known;

    TARN_TRY(append_members(work, row, err));
    for (size_t i = 0; i < known->child_count; i++) {
        const tarn_field *field = &known->children[i];
        if (work->columns[i].length > row)
            continue;
        if (!field->nullable)
            return tarn_fail(err, TARN_INVALID, "there is no key '%s', which %s requires",
                             field->name, work->target->owner);
        work->columns[i].length++;
        tarn_json_column_null(work->columns[i].values);
        bool is_change = i + 1 == known->child_count;
        if (work->absent && !is_change)
            tarn_appender_value(tarn_appender_child(work->absent, 0),
                                &(tarn_value){.bytes = tarn_bytes_of(field->name)});
    }
    if (work->absent)
        tarn_appender_end_row(work->absent);
    return TARN_OK;
}

static tarn_status fill_batch(const tarn_parser *base, conversion *work, tarn_piece *piece,
                              tarn_batch *batch, tarn_error *err)
{
    const tarn_field *fields = work->target->output.children;
    size_t count = work->target->known.child_count;

    for (size_t i = 0; i < count; i++)
        TARN_TRY(
            tarn_json_column_new(&fields[i].type, &base->spelling, &work->columns[i].values, err));
    if (work->target->is_keyed)
        TARN_TRY(tarn_appender_new(&fields[count].type, &work->absent, err));
    for (size_t row = 0; row < piece->count; row++) {
        TARN_TRY(parse_record(piece, row, &work->tree, err));
        TARN_TRY(tarn_chunk_blame(&piece->chunk, record_at(piece, row).start,
                                  append_row(work, row, err), err));
    }
    for (size_t i = 0; i < count; i++)
        TARN_TRY(tarn_json_column_finish(work->columns[i].values, &batch->children[i], err));
    return work->absent ? tarn_appender_finish(work->absent, &batch->children[count], err)
                        : TARN_OK;
}

static tarn_status convert(const tarn_parser *base, tarn_piece *piece, tarn_batch **out,
                           tarn_error *err)
{
    conversion work = {.target = ((const json_parser *)base)->target};
    size_t count = work.target->known.child_count;
    tarn_batch *batch = NULL;

    TARN_TRY(tarn_chunk_check(&piece->chunk, piece->used, err));
    if (piece->count == 0)
        return TARN_OK;
    TARN_TRY(tarn_column_new(&work.target->output, piece->count, &batch, err));
    work.columns = calloc(count, sizeof *work.columns);
    tarn_status status =
        work.columns ? fill_batch(base, &work, piece, batch, err) : tarn_fail_no_memory(err);
    for (size_t i = 0; work.columns && i < count; i++)
        tarn_json_column_free(work.columns[i].values);
    free(work.columns);
    tarn_appender_free(work.absent);
    tarn_json_tree_free(&work.tree);
    return tarn_column_yield(batch, status, out);
}

tarn_status tarn_json_parser_open(tarn_arena *arena, tarn_parser **out, tarn_error *err)
{
    json_parser *parser = TARN_ARENA_NEW(arena, json_parser, 1);

    if (!parser)
        return tarn_fail_no_memory(err);
    parser->base = (tarn_parser){
        cut, guess, convert, bind,
        .overrun_hint = "a brace that is never closed, or one object around all the rows"};
    *out = &parser->base;
    return TARN_OK;
}
