int main(int, char **) { return __cplusplus > 201703 ? 0 : 1; }
