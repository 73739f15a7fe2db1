// Runs a kernel's threads one after the other. That is faithful for kernels whose threads share nothing.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <tuple>
#define __global__
#define __device__
using std::abs, std::min;
static struct { unsigned x, y; } threadIdx, blockIdx, blockDim;

// Arguments come packed as CUDA lays them out: each at its own alignment.
template <class T> T unpack(const char *packed, size_t &at) {
    T value;
    at += -at % alignof(T);
    memcpy(&value, packed + at, sizeof value);
    at += sizeof value;
    return value;
}

template <class... Parameters> size_t run(void (*kernel)(Parameters...), const unsigned *shape, const char *packed) {
    size_t used = 0;
    std::tuple<Parameters...> arguments{unpack<Parameters>(packed, used)...};
    blockDim = {shape[2], shape[3]};
    for (blockIdx.y = 0; blockIdx.y < shape[1]; blockIdx.y++)
        for (blockIdx.x = 0; blockIdx.x < shape[0]; blockIdx.x++)
            for (threadIdx.y = 0; threadIdx.y < blockDim.y; threadIdx.y++)
                for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) std::apply(kernel, arguments);
    return used;
}
#define LAUNCHER(name) extern "C" int launch_##name(const unsigned *shape, const char *packed) { return run(name, shape, packed); }
