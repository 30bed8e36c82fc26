#include <simulated_gpu.h>

// GoogleTest's own `main` follows this, so that even listing the tests needs a GPU.
static const bool has_gpu = [] {
  if (visible_arch().empty()) std::exit(1);
  return true;
}();
