#include <cuda/pipeline>

#include "test_macros.h"
