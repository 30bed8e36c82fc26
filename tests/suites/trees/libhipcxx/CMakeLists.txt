cmake_minimum_required(VERSION 3.21)
project(libhipcxx NONE)
if(NOT CMAKE_HIP_ARCHITECTURES MATCHES "^gfx")
  message(FATAL_ERROR "Only HIP is supported")
endif()
if(LIBHIPCXX_TEST_WITH_HIPRTC)
  add_custom_target(libcudacxx.nvrtcc)
  set(feature hiprtc)
else()
  set(feature hipcc)
endif()
file(WRITE ${PROJECT_BINARY_DIR}/test/libcudacxx/lit.site.cfg
  "config.test_exec_root = '${PROJECT_BINARY_DIR}'\n"
  "config.compiler = '${HIP_HIPCC_EXECUTABLE} -I${PROJECT_SOURCE_DIR}/include'\n"
  "config.available_features.add('${feature}')\n")
