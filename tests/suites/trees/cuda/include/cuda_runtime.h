#include <cstdlib>
#include <cstring>

#define __host__
#define __device__
#define __global__

enum cudaError_t { cudaSuccess, cudaErrorNoDevice };

inline bool in_kernel = false;

inline cudaError_t cudaLaunchKernel(void (*kernel)(), int blocks, int threads, void **) {
  const char *leased = std::getenv("CUDA_VISIBLE_DEVICES");
  if (!leased || std::strcmp(leased, "GPU-5157") != 0) return cudaErrorNoDevice;
  in_kernel = true;
  for (int thread = 0; thread < blocks * threads; ++thread) kernel();
  return cudaSuccess;
}

inline cudaError_t cudaMemcpyFromSymbol(int *copy, const int &symbol, size_t) { return *copy = symbol, cudaSuccess; }
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
inline const char *cudaGetErrorString(cudaError_t) { return "no device"; }
inline void atomicAdd(int *sum, int term) { *sum += term; }
