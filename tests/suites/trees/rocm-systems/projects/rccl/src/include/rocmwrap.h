#define FIRST_WITH_FEATURE 712
#define HAS_FEATURE(version) ((version) >= FIRST_WITH_FEATURE)
