add_executable(rccl-UnitTests main.cpp VersionGateTests.cpp)
add_dependencies(rccl-UnitTests hipify_all)
target_include_directories(rccl-UnitTests PRIVATE ${CMAKE_BINARY_DIR}/hipify/src/include $ENV{ROCM_PATH}/include)
target_link_libraries(rccl-UnitTests gtest_main gtest pthread)
