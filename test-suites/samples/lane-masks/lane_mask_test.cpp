#include "lane_mask.h"

#include <gtest/gtest.h>

TEST(Ballot, NobodyVotes) { EXPECT_EQ(ballot(64, [](unsigned) { return false; }), 0u); }

TEST(Ballot, OddLanesVote) { EXPECT_EQ(ballot(32, [](unsigned lane) { return lane % 2; }), 0xAAAAAAAAu); }

TEST(Ballot, TheLastLaneIsTheTopBit) {
  EXPECT_EQ(ballot(64, [](unsigned lane) { return lane == 63; }), LaneMask{1} << 63);
}

TEST(Rank, CountsOnlyActiveLanesBelow) { EXPECT_EQ(rank(0b101101, 5), 3u); }

TEST(Rank, SeesTheUpperHalfOfAWideWave) { EXPECT_EQ(rank(0xFFFFFFFF00000000, 40), 8u); }

class Wave : public testing::TestWithParam<unsigned> {};

TEST_P(Wave, AFullMaskHasEveryLane) { EXPECT_EQ(active_lanes(first_lanes(GetParam())), GetParam()); }

TEST_P(Wave, AUnanimousBallotIsTheFullMask) {
  EXPECT_EQ(ballot(GetParam(), [](unsigned) { return true; }), first_lanes(GetParam()));
}

INSTANTIATE_TEST_SUITE_P(Sizes, Wave, testing::Values(32u, 64u), testing::PrintToStringParamName());
