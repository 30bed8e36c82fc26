#include <gtest/gtest.h>
#include <simulated_gpu.h>

TEST(DsTransposeAccTest, RunsOnAnyGfx950) { EXPECT_EQ(visible_arch(), OFFLOAD_ARCH); }

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
