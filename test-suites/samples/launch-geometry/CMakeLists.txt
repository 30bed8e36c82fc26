cmake_minimum_required(VERSION 3.21)
project(launch_geometry CXX)
enable_testing()

add_executable(geometry geometry.cpp)

function(add_launch name items block wave expected)
  add_test(NAME ${name} COMMAND geometry ${items} ${block} ${wave})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

add_launch(blocks.exact_fit 1024 256 64 "^4 blocks")
add_launch(blocks.one_item_over 1025 256 64 "^5 blocks")
add_launch(blocks.more_than_32_bits 8589934592 1024 64 "^8388608 blocks")
add_launch(waves.wave32 96 96 32 "of 3 waves")
add_launch(waves.wave64_rounds_up 96 96 64 "of 2 waves")
add_launch(limits.block_too_large 4096 2048 64 "1 to 1024 threads")
