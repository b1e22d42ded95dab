/* The method that lends credentials for S3. */
#ifndef TARN_CREDENTIALS_METHODS_H
#define TARN_CREDENTIALS_METHODS_H

#include "server/catalog/request.h"

extern const tarn_method tarn_credentials_methods[];

#endif
