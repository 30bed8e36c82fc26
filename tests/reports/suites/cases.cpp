// Each way in which a GoogleTest binary can end. TROUBLE picks what goes wrong outside the tests.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string>

static bool trouble(const std::string &kind) {
  const char *chosen = std::getenv("TROUBLE");
  return chosen != nullptr && kind == chosen;
}

TEST(Good, Adds) { EXPECT_EQ(1 + 1, 2); }
TEST(Good, PrintsNoNewline) { std::printf("50%%\r100%%"); }
TEST(Good, PrintsMarkers) { std::puts("[ RUN      ] Child.Case\n[  FAILED  ] Child.Case (0 ms)"); }

TEST(Mixed, Fails) { ADD_FAILURE() << "lane <3> & \xff differs"; }
TEST(Mixed, Skips) { GTEST_SKIP() << "needs two GPUs"; }
TEST(Mixed, DISABLED_Waits) {}

class Width : public testing::TestWithParam<int> {};
TEST_P(Width, IsWide) { EXPECT_GE(GetParam(), 64); }
INSTANTIATE_TEST_SUITE_P(Mixed, Width, testing::Values(32, 64));

struct Device : testing::Test {
  static void SetUpTestSuite() { ASSERT_FALSE(trouble("suite")) << "no device"; }
};
TEST_F(Device, Copies) {}

TEST(Abort, Faults) {
  std::fputs("Memory access fault by GPU node-1 on address 0x1000. Reason: simulated.\n", stderr);
  std::abort();
}
TEST(Abort, ComesLater) {}

TEST(Leave, Exits) { std::exit(0); }

TEST(Racy, FailsOnce) {
  static int calls = 0;
  EXPECT_NE(++calls, 1);
}

TEST(Rank, FailsOnSome) { EXPECT_FALSE(trouble("rank")); }

struct Node : testing::Environment {
  void SetUp() override {
    if (trouble("node-skips")) GTEST_SKIP() << "no GPU here";
    ASSERT_FALSE(trouble("node-fails")) << "no driver";
  }
};

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::AddGlobalTestEnvironment(new Node);
  return RUN_ALL_TESTS();
}
