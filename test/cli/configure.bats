#!/usr/bin/env bats
# configure's search order, and its refusal to replace an SDK that was asked for.

load helpers

# A copy of configure, because the original refuses to run while the tree itself is configured.
setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir contrib modules
    cp "$TOP/configure" .
    cp -R "$TOP/contrib/build-aux" contrib
    cp "$TOP/modules/module.h" modules
    unset ROCM_PATH CUDA_HOME
}

configure() {
    ./configure --no-create --disable-dependency-tracking "$@"
}

# fake_sdk HEADER LIBRARY FUNCTION HEADER-LINE...
fake_sdk() {
    mkdir -p "${1%/*}" "${2%/*}"
    printf '%s\n' "${@:4}" >"$1"
    echo "int $3(void) { return 0; }" | cc -shared -fPIC -x c - -o "$2"
}

# fake_rocm FOLDER MAJOR
fake_rocm() {
    fake_sdk "$1/include/hip/hip_runtime_api.h" "$1/lib/libamdhip64.so" hipGetDeviceCount \
        "#define HIP_VERSION_MAJOR $2" "#define HIP_VERSION_MINOR 1" "int hipGetDeviceCount(int *);"
}

# fake_cuda FOLDER VERSION
fake_cuda() {
    fake_sdk "$1/include/cuda.h" "$1/lib64/stubs/libcuda.so" cuInit \
        "#define CUDA_VERSION $2" "int cuInit(unsigned);"
}

# fake_rocm_sdk_command FOLDER
fake_rocm_sdk_command() {
    mkdir bin
    printf '#!/bin/sh\necho %s\n' "$PWD/$1" >bin/rocm-sdk
    chmod +x bin/rocm-sdk
    PATH=$PWD/bin:$PATH
}

@test "a prefix that make could not quote stops configure" {
    run -1 configure --prefix="$PWD/it's"
    [[ $output == *"a quote or backslash"* ]]
}

@test "a folder without UCX stops configure, though the system has one" {
    mkdir empty
    run -1 configure --with-ucx=empty
    [[ $output == *"UCX was asked for but cannot be used ($PWD/empty: no include/ucp/api/ucp.h)"* ]]
}

@test "a UCX older than 1.13 is refused" {
    fake_sdk old/include/ucp/api/ucp.h old/lib/libucp.so ucp_get_version_string \
        "#define UCP_API_MAJOR 1" "#define UCP_API_MINOR 12"
    run -1 configure --with-ucx=old
    [[ $output == *"version 1.12 is older than 1.13"* ]]
}

@test "a broken --with-rocm does not fall back to ROCM_PATH" {
    fake_rocm good 6
    fake_rocm broken 6
    echo "not a library" >broken/lib/libamdhip64.so
    run -1 configure --with-rocm=broken ROCM_PATH="$PWD/good"
    [[ $output == *"ROCm was asked for but cannot be used ($PWD/broken: libamdhip64.so does not"* ]]
}

@test "a CUDA older than 12 does not fall back to CUDA_HOME" {
    fake_cuda good 12040
    fake_cuda old 11080
    run -1 configure --without-rocm --with-cuda=old CUDA_HOME="$PWD/good"
    [[ $output == *"CUDA was asked for but cannot be used ($PWD/old: version 11.8 is older"* ]]
}

@test "ROCM_PATH and CUDA_HOME come first, and only ROCm gets a run path" {
    fake_rocm rocm 6
    fake_rocm pip 7
    fake_rocm_sdk_command pip
    fake_cuda cuda 12040
    run -0 configure ROCM_PATH="$PWD/rocm" CUDA_HOME="$PWD/cuda"
    [[ $output == *"ROCm module  ROCm 6.1 in $PWD/rocm"$'\n'* ]]
    [[ $output == *"CUDA module  CUDA 12.4 in $PWD/cuda"$'\n'* ]]
    grep "^ROCM_LIBS=.*--enable-new-dtags -Wl,-rpath,$PWD/rocm/lib " config.log
    run -1 grep ORIGIN config.log
    grep "^CUDA_LIBS='-L$PWD/cuda/lib64/stubs *-lcuda'" config.log
}

@test "the module folder, and an SDK inside the prefix, get paths that move with the install" {
    fake_rocm stack/rocm 6
    run -0 configure --without-cuda --with-rocm=stack/rocm --prefix="$PWD/stack" \
        --libdir="\${exec_prefix}/lib/x y"
    grep -Fx "bindir_to_moduledir='../lib/x y/gpu-perftest'" config.log
    grep "^ROCM_LIBS=.*ORIGIN/\.\./\.\./\.\./rocm/lib.*-rpath,$PWD/stack/rocm/lib " config.log
}

@test "the summary names what was passed over, and why a module is not built" {
    fake_rocm rocm 4
    fake_rocm pip 7
    fake_rocm_sdk_command pip
    run -0 configure ROCM_PATH="$PWD/rocm" --without-cuda
    [[ $output == *"ROCm 7.1 in $PWD/pip (passed over $PWD/rocm: version 4.1 is older than 5.0)"* ]]
    [[ $output == *"CUDA module  not built: turned off by --without-cuda"* ]]
}
