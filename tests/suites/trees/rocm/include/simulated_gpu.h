#pragma once

#include <cstdlib>
#include <string>

inline std::string variable(const char *name, const char *unset = "") {
  const char *value = std::getenv(name);
  return value ? value : unset;
}

// The arch of the GPU that this process can use, if any.
inline std::string visible_arch() {
  if (variable("ROCR_VISIBLE_DEVICES", "all").empty()) return "";
  return variable("EMULATED_ARCH", variable("SIMULATED_ARCH").c_str());
}
