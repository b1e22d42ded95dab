#include "client/ingest/postgres/pgoutput.h"

#include "common/base/cursor.h"

#include <stdio.h>
#include <stdlib.h>

static inline uint64_t read_uint(tarn_cursor *in, size_t width)
{
    return __builtin_bswap64(tarn_cursor_uint(in, width)) >> (64 - 8 * width);
}

static inline int64_t read_time(tarn_cursor *in)
{
    return (int64_t)(read_uint(in, 8) + PGOUTPUT_EPOCH_US);
}

static inline void require(tarn_cursor *in, bool holds)
{
    if (!holds)
        tarn_cursor_take(in, SIZE_MAX);
}

static const char *read_string(tarn_cursor *in)
{
    const uint8_t *end = in->left > 0 ? memchr(in->at, '\0', in->left) : NULL;

    require(in, end != NULL);
    return end ? (const char *)tarn_cursor_take(in, (size_t)(end - in->at) + 1).data : "";
}

static size_t read_width(tarn_cursor *in)
{
    size_t count = read_uint(in, 2);

    require(in, count <= PGOUTPUT_MAX_COLUMNS);
    return in->failed ? 0 : count;
}

static pgoutput_tuple read_tuple(tarn_cursor *in, pgoutput_cell *cells)
{
    size_t count = read_width(in);

    for (size_t i = 0; i < count; i++) {
        uint64_t tag = read_uint(in, 1);
        if (tag == 't') {
            cells[i] = (pgoutput_cell){PGOUTPUT_TEXT, tarn_cursor_take(in, read_uint(in, 4))};
        } else {
            require(in, tag == 'n' || tag == 'u');
            cells[i] = (pgoutput_cell){.presence = tag == 'u' ? PGOUTPUT_UNCHANGED : PGOUTPUT_NULL};
        }
    }
    return (pgoutput_tuple){cells, count};
}

static void read_change(pgoutput_decoder *decoder, tarn_cursor *in, pgoutput_message *out)
{
    out->relation = (uint32_t)read_uint(in, 4);
    uint64_t tag = read_uint(in, 1);

    if (out->kind == PGOUTPUT_DELETE || (out->kind == PGOUTPUT_UPDATE && tag != 'N')) {
        require(in, tag == 'K' || tag == 'O');
        out->old_row = read_tuple(in, decoder->old_cells);
        if (out->kind == PGOUTPUT_DELETE)
            return;
        tag = read_uint(in, 1);
    }
    require(in, tag == 'N');
    out->new_row = read_tuple(in, decoder->new_cells);
}

static void read_relation(pgoutput_decoder *decoder, tarn_cursor *in, pgoutput_message *out)
{
    out->relation = (uint32_t)read_uint(in, 4);
    read_string(in); /* the schema */
    read_string(in); /* the table */
    out->identity = (char)read_uint(in, 1);
    out->count = read_width(in);
    out->columns = decoder->columns;
    for (size_t i = 0; i < out->count; i++) {
        decoder->columns[i].in_identity = read_uint(in, 1) & 1;
        decoder->columns[i].name = read_string(in);
        tarn_cursor_take(in, 8); /* the type and its modifier */
    }
}

static void read_message(pgoutput_decoder *decoder, tarn_cursor *in, pgoutput_message *out)
{
    uint64_t tag = read_uint(in, 1);

    switch (tag) {
    case 'B':
        out->kind = PGOUTPUT_BEGIN;
        out->position = read_uint(in, 8);
        tarn_cursor_take(in, 8); /* the time, which the commit repeats */
        out->xid = (uint32_t)read_uint(in, 4);
        break;
    case 'C':
        out->kind = PGOUTPUT_COMMIT;
        tarn_cursor_take(in, 1 + 8); /* flags, and where the commit's record starts */
        out->position = read_uint(in, 8);
        out->time_us = read_time(in);
        break;
    case 'R':
        out->kind = PGOUTPUT_RELATION;
        read_relation(decoder, in, out);
        break;
    case 'I':
    case 'U':
    case 'D':
        out->kind = tag == 'I' ? PGOUTPUT_INSERT : tag == 'U' ? PGOUTPUT_UPDATE : PGOUTPUT_DELETE;
        read_change(decoder, in, out);
        break;
    case 'T':
        out->kind = PGOUTPUT_TRUNCATE;
        out->count = read_uint(in, 4);
        tarn_cursor_take(in, 1); /* CASCADE and RESTART IDENTITY */
        out->truncated = tarn_cursor_take(in, out->count * 4);
        break;
    default:
        require(in, tag == 'Y' || tag == 'O');
        out->kind = PGOUTPUT_REMARK;
        tarn_cursor_take(in, in->left);
    }
}

tarn_status pgoutput_decode(pgoutput_decoder *decoder, tarn_bytes frame, pgoutput_message *out,
                            tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(frame);
    uint64_t tag = read_uint(&in, 1);

    *out = (pgoutput_message){.kind = PGOUTPUT_KEEPALIVE};
    if (tag == 'k') {
        out->position = read_uint(&in, 8);
        out->sent_us = read_time(&in);
        out->wants_reply = read_uint(&in, 1) != 0;
    } else {
        require(&in, tag == 'w');
        tarn_cursor_take(&in, 2 * 8); /* positions in the WAL */
        out->sent_us = read_time(&in);
        read_message(decoder, &in, out);
    }
    if (in.failed || in.left > 0)
        return tarn_fail(err, TARN_CORRUPT,
                         "the source sent a replication message of %zu bytes that is not valid",
                         frame.len);
    return TARN_OK;
}

uint32_t pgoutput_truncated(const pgoutput_message *message, size_t index)
{
    tarn_cursor in = tarn_cursor_over(message->truncated);

    tarn_cursor_take(&in, index * 4);
    return (uint32_t)read_uint(&in, 4);
}

/* COPY TO writes only these escapes, and none in octal or hexadecimal. */
static uint8_t unescaped(uint8_t letter)
{
    static const char letters[] = "bfnrtv", meanings[] = "\b\f\n\r\t\v";
    const char *found = memchr(letters, letter, sizeof letters - 1);

    return found ? (uint8_t)meanings[found - letters] : letter;
}

static pgoutput_cell unescape(uint8_t *field, size_t len)
{
    size_t kept = 0;

    if (len == 2 && field[0] == '\\' && field[1] == 'N')
        return (pgoutput_cell){.presence = PGOUTPUT_NULL};
    for (size_t i = 0; i < len; i++)
        field[kept++] = field[i] == '\\' && i + 1 < len ? unescaped(field[++i]) : field[i];
    return (pgoutput_cell){PGOUTPUT_TEXT, {field, kept}};
}

tarn_status pgoutput_decode_copy(pgoutput_decoder *decoder, uint8_t *line, size_t len,
                                 pgoutput_tuple *out, tarn_error *err)
{
    if (len == 0 || line[len - 1] != '\n')
        return tarn_fail(err, TARN_CORRUPT, "the source sent a row that is cut short");

    uint8_t *end = line + len - 1;
    const uint8_t *escape = memchr(line, '\\', len);
    for (size_t count = 0; count < PGOUTPUT_MAX_COLUMNS;) {
        uint8_t *tab = memchr(line, '\t', (size_t)(end - line));
        uint8_t *stop = tab ? tab : end;
        pgoutput_cell cell = {PGOUTPUT_TEXT, {line, (size_t)(stop - line)}};
        if (escape && escape < stop) {
            cell = unescape(line, cell.text.len);
            escape = memchr(stop, '\\', (size_t)(end - stop));
        }
        decoder->new_cells[count++] = cell;
        if (!tab) {
            *out = (pgoutput_tuple){decoder->new_cells, count};
            return TARN_OK;
        }
        line = tab + 1;
    }
    return tarn_fail(err, TARN_CORRUPT, "the source sent a row with too many columns");
}

pgoutput_position_text pgoutput_position_format(uint64_t position)
{
    pgoutput_position_text out;

    snprintf(out.text, sizeof out.text, "%X/%X", (unsigned)(position >> 32), (unsigned)position);
    return out;
}

uint64_t pgoutput_position_parse(const char *text)
{
    char *rest;
    uint64_t high = strtoull(text, &rest, 16);

    return *rest == '/' ? high << 32 | strtoull(rest + 1, NULL, 16) : 0;
}
