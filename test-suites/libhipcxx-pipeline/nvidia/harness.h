// Goes before each test, to run its `main` on the host and then in a kernel. Without this a test would pass with no GPU.

#pragma once

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

// libhipcxx's test_macros.h needs its own version of the library. This is its include guard, and what the tests use.
#define SUPPORT_TEST_MACROS_HPP
#define TEST_COMPILER(...) 0
#define TEST_CUDA_COMPILER(name) HARNESS_IS_##name
#define HARNESS_IS_NVCC 1
#define TEST_FUNC __host__ __device__
#define TEST_DEVICE_FUNC __device__
#define TEST_NV_DIAG_SUPPRESS(...)

template <class... Values> TEST_FUNC constexpr bool unused(Values &&...) { return true; }

#define CUDA_CALL(result, ...) harness::require((result) = (__VA_ARGS__), #__VA_ARGS__)

// A test sets this on the host to get more threads in its kernel. Older tests use the second name.
int cuda_thread_count = 1;
int &gpu_thread_count = cuda_thread_count;

TEST_FUNC int test_main(int, char **);

namespace harness {

inline void require(cudaError_t result, const char *call) {
  if (result != cudaSuccess) {
    std::fprintf(stderr, "error: %s: %s\n", call, cudaGetErrorString(result));
    std::exit(EXIT_FAILURE);
  }
}

// Counting passes, and not failures, means that a kernel that never ran cannot pass.
__device__ int threads_passed = 0;

__global__ void kernel() {
  if (test_main(0, nullptr) == 0) {
    atomicAdd(&threads_passed, 1);
  }
}

} // namespace harness

int main(int argc, char **argv) {
  if (const int status = test_main(argc, argv)) {
    std::fprintf(stderr, "error: the test returned %d on the host\n", status);
    return EXIT_FAILURE;
  }

  [[maybe_unused]] cudaError_t result;
  int passed = 0;
  CUDA_CALL(result, cudaLaunchKernel(harness::kernel, 1, cuda_thread_count, nullptr));
  CUDA_CALL(result, cudaDeviceSynchronize());
  CUDA_CALL(result, cudaMemcpyFromSymbol(&passed, harness::threads_passed, sizeof passed));
  if (passed != cuda_thread_count) {
    std::fprintf(stderr, "error: the test passed in %d of %d threads on the GPU\n", passed, cuda_thread_count);
    return EXIT_FAILURE;
  }
}

#define main TEST_FUNC test_main
