// Shows that the one visible GPU can still run a kernel and give right answers. Both hipcc and nvcc build it.
// It says on standard error what it is about to do, so that a hang leaves evidence too.

#include <cstdio>
#include <cstdlib>
#include <vector>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

constexpr unsigned kThreads = 256;
// Several blocks for each compute unit of the largest card.
constexpr unsigned kBlocks = 4096;
constexpr unsigned kCount = kThreads * kBlocks;

__host__ __device__ unsigned scramble(unsigned value) { return (value ^ (value >> 7)) * 2654435761u + 1; }

// Each thread takes its value from another, which needs shared memory and a barrier to work.
__global__ void mirror_blocks(unsigned* values) {
  __shared__ unsigned block[kThreads];
  const unsigned place = blockIdx.x * kThreads + threadIdx.x;
  block[threadIdx.x] = scramble(values[place]);
  __syncthreads();
  values[place] = block[kThreads - 1 - threadIdx.x];
}

template <typename Call>
void step(const char* what, Call call) {
  std::fprintf(stderr, "%s\n", what);
  const GPU(Error_t) error = call();
  if (error != GPU(Success)) {
    std::fprintf(stderr, "failed with %s: %s\n", GPU(GetErrorName)(error), GPU(GetErrorString)(error));
    std::exit(1);
  }
}

int main() {
  std::vector<unsigned> values(kCount);
  for (unsigned place = 0; place < kCount; ++place) values[place] = place;
  const size_t bytes = kCount * sizeof(unsigned);
  unsigned* device = nullptr;

  step("allocating", [&] { return GPU(Malloc)(&device, bytes); });
  step("copying to the GPU", [&] { return GPU(Memcpy)(device, values.data(), bytes, GPU(MemcpyHostToDevice)); });
  step("launching a kernel", [&] {
    mirror_blocks<<<kBlocks, kThreads>>>(device);
    return GPU(GetLastError)();
  });
  step("waiting for the kernel", [] { return GPU(DeviceSynchronize)(); });
  step("copying from the GPU", [&] { return GPU(Memcpy)(values.data(), device, bytes, GPU(MemcpyDeviceToHost)); });

  for (unsigned place = 0; place < kCount; ++place) {
    const unsigned expected = scramble(place ^ (kThreads - 1));
    if (values[place] != expected) {
      std::fprintf(stderr, "value %u is %#x, and should be %#x\n", place, values[place], expected);
      return 1;
    }
  }
  return 0;
}
