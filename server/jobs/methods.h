/* The methods that hand out maintenance. */
#ifndef TARN_JOBS_METHODS_H
#define TARN_JOBS_METHODS_H

#include "server/catalog/request.h"

extern const tarn_method tarn_jobs_methods[];

#endif
