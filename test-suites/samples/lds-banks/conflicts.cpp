// conflicts STRIDE: prints how many of 32 lanes meet in the busiest of 32 banks, when lane N reads word N * STRIDE.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const unsigned long stride = std::strtoul(argv[1], nullptr, 10);
  std::array<int, 32> readers{};
  for (unsigned long lane = 0; lane < 32; ++lane) ++readers[lane * stride % readers.size()];
  std::printf("%d\n", *std::max_element(readers.begin(), readers.end()));
}
