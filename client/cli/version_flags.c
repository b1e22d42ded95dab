#include "client/cli/version_flags.h"

#include "client/cli/arguments.h"
#include "common/base/ascii.h"

const cli_flag cli_version_flags[] = {
    {.name = "version", .value = "N", .help = "as `tarn log` numbers them"},
    {.name = "as-of",
     .value = "TIME",
     .help = "'2027-01-02 15:04' in UTC or with an offset; '2h ago'"},
    {.name = "tag", .value = "NAME", .help = "the version that has this tag"},
    {0},
};

tarn_status cli_at(cli_call *call, const char *number, tarn_at *out, tarn_error *err)
{
    int ways = number != NULL;

    for (const cli_flag *flag = cli_version_flags; flag->name; flag++)
        ways += cli_has(call, flag->name);
    if (ways > 1)
        return cli_misuse(call, err, "choose the version in one way: --version, --as-of or --tag");
    *out = (tarn_at){.tag = cli_value(call, "tag"), .as_of = cli_value(call, "as-of")};
    if (!number && !(number = cli_value(call, "version")))
        return TARN_OK;
    int64_t *version = TARN_ARENA_NEW(&call->arena, int64_t, 1);
    if (!version)
        return tarn_fail_no_memory(err);
    if (!tarn_ascii_is_digit(*number))
        return cli_misuse(call, err, "'%s' is not a version's number; see --tag and --as-of",
                          number);
    out->version = version;
    return cli_parse_number(call, "the version", number, INT64_MAX, version, err);
}
