#include "server/options.h"

#include "common/base/ascii.h"

#include <getopt.h>
#include <stdlib.h>

#define DEFAULT_POOL_SIZE 16
#define MAX_COUNT 256

const char TARN_OPTIONS_USAGE[] =
    "Usage: tarnd [OPTIONS]\n"
    "\n"
    "Runs Tarn's catalog and transaction server. With no options it starts a private\n"
    "PostgreSQL, and this user's clients find it by themselves.\n"
    "\n"
    "  --data DIR          its own files, and client.env (default: ~/.local/share/tarn)\n"
    "  --listen HOST:PORT  port 0 picks a free one (default: " TARN_OPTIONS_DEFAULT_LISTEN ")\n"
    "  --postgres URL      use this database instead of a private one\n"
    "  --warehouse PLACE   where tables go: a directory or s3://BUCKET/PREFIX\n"
    "                      (default: DIR/warehouse)\n"
    "  --pool N            the most connections to PostgreSQL for calls (default: 16)\n"
    "  --workers N         processes that compact and clean up; 0 for none (default: 1)\n"
    "  -h, --help          show this help\n"
    "  --version           show the version\n"
    "\n"
    "SIGTERM or Ctrl-C finishes the calls in progress, then stops it all.\n";

enum {
    DATA = 256,
    LISTEN,
    POSTGRES,
    WAREHOUSE,
    POOL,
    WORKERS,
    VERSION,
    HELP = 'h'
};

static const struct option FLAGS[] = {
    {"data", required_argument, NULL, DATA},
    {"listen", required_argument, NULL, LISTEN},
    {"postgres", required_argument, NULL, POSTGRES},
    {"warehouse", required_argument, NULL, WAREHOUSE},
    {"pool", required_argument, NULL, POOL},
    {"workers", required_argument, NULL, WORKERS},
    {"version", no_argument, NULL, VERSION},
    {"help", no_argument, NULL, HELP},
    {0},
};

static tarn_status parse_count(const char *name, const char *text, size_t least, size_t *out,
                               tarn_error *err)
{
    char *end = NULL;

    *out = strtoul(text, &end, 10);
    if (!tarn_ascii_is_digit(*text) || *end || *out < least || *out > MAX_COUNT)
        return tarn_fail(err, TARN_INVALID, "--%s takes a number from %zu to %d, not \"%s\"", name,
                         least, MAX_COUNT, text);
    return TARN_OK;
}

static tarn_status take_value(tarn_arena *arena, const struct option *flag, char *value,
                              tarn_options *options, tarn_error *err)
{
    if (!*value)
        return tarn_fail(err, TARN_INVALID, "--%s needs a value", flag->name);
    switch (flag->val) {
    case DATA:
        options->data = value;
        return TARN_OK;
    case LISTEN:
        options->listen = value;
        return TARN_OK;
    case WAREHOUSE:
        options->warehouse = value;
        return TARN_OK;
    case POSTGRES:
        options->postgres = tarn_arena_string(arena, value);
        memset(value, '*', strlen(value));
        return options->postgres ? TARN_OK : tarn_fail_no_memory(err);
    case POOL:
        return parse_count(flag->name, value, 2, &options->pool_size, err);
    default:
        return parse_count(flag->name, value, 0, &options->workers, err);
    }
}

/* What follows a "=" may be a password. */
static tarn_status fail_unknown(const char *argument, tarn_error *err)
{
    if (optopt > 0 && optopt < DATA && optopt != HELP)
        return tarn_fail(err, TARN_INVALID, "there is no option -%c", optopt);
    return tarn_fail(err, TARN_INVALID, "there is no option %.*s", (int)strcspn(argument, "="),
                     argument);
}

tarn_status tarn_options_parse(tarn_arena *arena, int argc, char **argv, tarn_options *out,
                               tarn_error *err)
{
    tarn_options options = {.pool_size = DEFAULT_POOL_SIZE, .workers = 1};
    int index = 0;

    optind = 0;
    for (int flag; (flag = getopt_long(argc, argv, "+:h", FLAGS, &index)) != -1;) {
        if (flag == ':')
            return tarn_fail(err, TARN_INVALID, "%s needs a value", argv[optind - 1]);
        if (flag == '?')
            return fail_unknown(argv[optind - 1], err);
        if (flag == HELP || flag == VERSION)
            options.action = flag == HELP ? TARN_OPTIONS_HELP : TARN_OPTIONS_VERSION;
        else
            TARN_TRY(take_value(arena, &FLAGS[index], optarg, &options, err));
    }
    if (optind < argc)
        return tarn_fail(err, TARN_INVALID, "unexpected argument \"%.*s\"",
                         (int)strcspn(argv[optind], ":="), argv[optind]);
    *out = options;
    return TARN_OK;
}
