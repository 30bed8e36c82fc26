BITCODE_LIB_ARCH ?= gfx950
BUILDDIR ?= ../../build

llvm_ir:
	test -d $(BUILDDIR)/hipify/src/include
	mkdir -p $(BUILDDIR)/lib
	$(ROCM_PATH)/llvm/bin/clang++ --offload-arch=$(BITCODE_LIB_ARCH) -c wrapper.cpp -o $(BUILDDIR)/lib/librccl_device.bc
