const char *bitcode_arch();
