#include "server/commit/methods.h"

#include "server/commit/abort.h"
#include "server/commit/committer.h"
#include "server/commit/writers.h"

const tarn_method tarn_commit_methods[] = {
    {&tarn__v1__commit_request__descriptor, tarn_serve_commit},
    {&tarn__v1__prepare_request__descriptor, tarn_serve_prepare},
    {&tarn__v1__abort_request__descriptor, tarn_serve_abort},
    {&tarn__v1__rollback_request__descriptor, tarn_serve_rollback},
    {&tarn__v1__alter_table_request__descriptor, tarn_serve_alter_table},
    {&tarn__v1__open_writer_request__descriptor, tarn_serve_open_writer},
    {0},
};
