const char *bitcode_arch() { return OFFLOAD_ARCH; }
