#include "server/jobs/methods.h"

const tarn_method tarn_jobs_methods[] = {
    {0},
};
