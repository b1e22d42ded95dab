#!/bin/sh
# Prints C source that holds the given migrations, for server/pg/migrate.h.
set -eu

echo '#include "server/pg/migrate.h"'
echo 'const tarn_migration TARN_MIGRATIONS[] = {'
for file in "$@"; do
    echo "{\"${file##*/}\","
    od -An -v -tx1 "$file" | sed 's/ /\\x/g; s/.*/"&"/'
    echo '},'
done
echo '};'
echo "const size_t TARN_MIGRATION_COUNT = $#;"
