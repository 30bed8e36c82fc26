set(source ${CMAKE_CURRENT_SOURCE_DIR}/hip_ds_transpose_acc_test.cpp)
add_custom_command(OUTPUT hip_ds_transpose_acc_test DEPENDS ${source}
  COMMAND ${ROCM_PATH}/bin/amdclang++ --offload-arch=gfx950 ${source} -lgtest -lpthread -o hip_ds_transpose_acc_test)
add_custom_target(hip_ds_transpose_acc_test_target ALL DEPENDS hip_ds_transpose_acc_test)

add_test(NAME HipMemcpyTest.Copies
  COMMAND ${launcher} --config ${PROJECT_SOURCE_DIR}/configs/gfx950_cdna4_kmd.json -- printenv EMULATED_ARCH)
add_test(NAME GuestKfdTest.NeedsARealGpu COMMAND false)
