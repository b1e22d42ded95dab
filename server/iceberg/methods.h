/* The methods that publish tables for Iceberg readers, and that serve them. */
#ifndef TARN_ICEBERG_METHODS_H
#define TARN_ICEBERG_METHODS_H

#include "server/catalog/request.h"

extern const tarn_method tarn_iceberg_methods[];

#endif
