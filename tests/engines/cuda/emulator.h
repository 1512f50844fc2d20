// Just enough of CUDA to run the kernel on a CPU. Every thread is a fibre, and gives way at each warp operation,
// so all lanes and all warps are in flight at once. It checks the kernel's logic, not its speed or memory model.
#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <ucontext.h>
#include <utility>
#include <vector>
using std::max;
using std::min;

#define __device__
#define __global__
#define __launch_bounds__(threads)
#define __expf expf
#define __logf logf
#define __popc __builtin_popcount
#define __fdividef(a, b) ((a) / (b))

struct float4 { float x, y, z, w; };
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline float4 __ldcg(const float4 *place) { return *place; }
template <class T> T atomicAdd(T *place, T change) { return std::exchange(*place, *place + change); }
inline void atomicAdd(float4 *p, float4 c) { p->x += c.x, p->y += c.y, p->z += c.z, p->w += c.w; }

struct Fibre { ucontext_t context; std::unique_ptr<char[]> stack; bool done; unsigned turn; double offered[2]; };
static std::vector<Fibre> fibres;
static std::function<void()> body;
static ucontext_t scheduler;
static int current;
static struct { int x; } threadIdx, blockIdx;

// Shared memory belongs to a block.
template <class T> T &shared_of_block() {
  static std::unique_ptr<T[]> blocks(new T[4096]);
  return blocks[blockIdx.x];
}

inline void __syncwarp() { swapcontext(&fibres[current].context, &scheduler); }

// Offer a value, wait for the other lanes, and return a way to read theirs.
inline auto offer(double value) {
  const int slot = fibres[current].turn++ % 2, first = current - current % WARP;
  fibres[current].offered[slot] = value;
  if (WARP > 1) __syncwarp();
  return [=](int lane) { return fibres[first + lane].offered[slot]; };
}
template <class T> T __shfl_sync(unsigned, T value, int lane) { return offer(value)(lane); }
template <class T> T __shfl_xor_sync(unsigned, T value, int mask) { return offer(value)(current % WARP ^ mask); }
inline unsigned __ballot_sync(unsigned, bool vote) {
  auto of = offer(vote);
  unsigned votes = 0;
  for (int lane = 0; lane < WARP; lane++) votes |= unsigned(of(lane)) << lane;
  return votes;
}

template <class... Args, size_t... N> void call(void (*kernel)(Args...), void **args, std::index_sequence<N...>) {
  kernel(*static_cast<Args *>(args[N])...);
}

template <class... Args> void launch(void (*kernel)(Args...), int blocks, int threads, void **args) {
  const size_t stack_size = 1 << 17;
  body = [=] { call(kernel, args, std::index_sequence_for<Args...>()); };
  fibres = std::vector<Fibre>(blocks * threads);
  for (Fibre &fibre : fibres) {
    fibre.stack.reset(new char[stack_size]);
    getcontext(&fibre.context);
    fibre.context.uc_stack = {fibre.stack.get(), 0, stack_size};
    fibre.context.uc_link = &scheduler;
    makecontext(&fibre.context, +[] { body(), fibres[current].done = true; }, 0);
  }
  for (bool running = true; std::exchange(running, false);)
    for (current = 0; current < blocks * threads; current++)
      if (!fibres[current].done) {
        blockIdx.x = current / threads, threadIdx.x = current % threads;
        swapcontext(&scheduler, &fibres[current].context);
        running = true;
      }
}
