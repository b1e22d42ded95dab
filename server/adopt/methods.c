#include "server/adopt/methods.h"

const tarn_method tarn_adopt_methods[] = {
    {0},
};
