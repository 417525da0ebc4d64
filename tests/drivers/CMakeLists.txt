# scripts/drivers.sh runs this, on drivers that the machine has no hardware for.
add_executable(vkmill-compile-kernels compile_kernels.c)
target_link_libraries(vkmill-compile-kernels PRIVATE vkmill-daemon PkgConfig::cmocka)
