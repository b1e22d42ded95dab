#include "server/cleanup/methods.h"

const tarn_method tarn_cleanup_methods[] = {
    {0},
};
