// gfx-name VERSION: prints the target that a gfx_target_version stands for.
#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  const int version = argc == 2 ? std::atoi(argv[1]) : 0;
  if (version <= 0) return 1;
  std::printf("gfx%d%x%x\n", version / 10000, version / 100 % 100, version % 100);
}
