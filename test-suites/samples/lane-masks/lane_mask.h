// Sets of lanes in a wave, one bit for each lane.
#pragma once

#include <bitset>
#include <cstdint>

using LaneMask = std::uint64_t;

// Shifting by 64 is undefined, and 64 is the size of a CDNA wave.
constexpr LaneMask first_lanes(unsigned count) {
  return count >= 64 ? ~LaneMask{0} : (LaneMask{1} << count) - 1;
}

inline unsigned active_lanes(LaneMask mask) { return std::bitset<64>(mask).count(); }

// A lane's place among the active ones.
inline unsigned rank(LaneMask mask, unsigned lane) { return active_lanes(mask & first_lanes(lane)); }

template <typename Predicate>
LaneMask ballot(unsigned wave_size, Predicate votes) {
  LaneMask mask = 0;
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    if (votes(lane)) mask |= LaneMask{1} << lane;
  }
  return mask;
}
