// UNSUPPORTED: hipcc, hiprtc
// UNSUPPORTED: pre-sm-70

#include "pipeline_group.h"

int main(int, char **) { return LIBRARY[0] == 'C' ? 0 : 1; }
