// geometry ITEMS BLOCK_SIZE WAVE_SIZE: prints the launch that gives each item a thread.
#include <cstdio>
#include <cstdlib>

static unsigned long long divide_up(unsigned long long total, unsigned long long part) {
  return total / part + (total % part != 0);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const auto items = std::strtoull(argv[1], nullptr, 10);
  const auto block = std::strtoull(argv[2], nullptr, 10);
  const auto wave = std::strtoull(argv[3], nullptr, 10);
  if (block < 1 || block > 1024 || wave < 1) {
    std::puts("a block has 1 to 1024 threads, and a wave at least one");
    return 1;
  }
  std::printf("%llu blocks of %llu waves\n", divide_up(items, block), divide_up(block, wave));
}
