#ifndef TARN_AUDIT_METHODS_H
#define TARN_AUDIT_METHODS_H

#include "server/catalog/request.h"

extern const tarn_method tarn_audit_methods[];

#endif
