// word2vec on the GPU. A warp trains one piece of the corpus at a time, and each of its lanes holds every
// WARP-th float4 of a row. Updates are atomic adds, so none is lost, however many warps meet on a row.
//
// Set at compilation: WIDTH (float4s in a row), WINDOW (the most words on each side), NEGATIVES, SKIPGRAM, ORDERED,
// FREEZE, BLOCK_WARPS, PIECE (the most targets in a piece) and GROUP (output rows that are fetched and scored together).
// For an ordered context: WIDE_FADE, and STRETCH and MOST_STEPS, which bound the examples that share running sums.
// For tied weights, where w_in and w_out are one matrix: TIED, CONTEXT_RATE, and SWAPPED, the dimensions of each side.

#ifndef WARP
#define WARP 32
#endif
#define ALL 0xFFFFFFFFu
#define END (-1)
#define PARTS ((WIDTH + WARP - 1) / WARP)
#define EACH_PART _Pragma("unroll") for (int p = 0; p < PARTS; p++)

typedef unsigned long long u64;

// frozen is (2, words), and rates are what each word's steps are multiplied by. If TIED, the words' offsets follow them.
struct Weights { float4 *in, *out; const unsigned char *frozen; const float *rates; int words; };
struct Row { float4 part[PARTS]; };  // this lane's share of one
struct Stretch { int low, first, last, high; };  // targets, and the words that they see: places, with the ends included
enum { FADE, LEFT, RIGHT };  // the rows of Fading.by_dimension

__device__ inline int lane() { return threadIdx.x % WARP; }

// The nth number of a stream.
__device__ inline u64 random_bits(u64 seed, u64 n) {
  u64 z = seed + n * 0x9E3779B97F4A7C15ull;
  z = (z ^ z >> 32) * 0xD6E8FEB86659FD93ull;
  z = (z ^ z >> 32) * 0xD6E8FEB86659FD93ull;
  return z ^ z >> 32;
}

// Rows are read past the L1 cache, which does not see other multiprocessors' updates.
__device__ inline Row load(const float4 *w, int word) {
  Row row = {};
  EACH_PART if (p * WARP + lane() < WIDTH) row.part[p] = __ldcg(w + (long long)word * WIDTH + p * WARP + lane());
  return row;
}

__device__ inline void add(Row &sum, float scale, const Row &x) {
  EACH_PART {
    sum.part[p].x += scale * x.part[p].x, sum.part[p].y += scale * x.part[p].y;
    sum.part[p].z += scale * x.part[p].z, sum.part[p].w += scale * x.part[p].w;
  }
}

__device__ inline void store(float4 *w, int word, const Row &x) {
  EACH_PART if (p * WARP + lane() < WIDTH) w[word * WIDTH + p * WARP + lane()] = x.part[p];
}

// a * b + c, in each dimension.
__device__ inline Row times_plus(const Row &a, const Row &b, Row c) {
  EACH_PART {
    c.part[p].x += a.part[p].x * b.part[p].x, c.part[p].y += a.part[p].y * b.part[p].y;
    c.part[p].z += a.part[p].z * b.part[p].z, c.part[p].w += a.part[p].w * b.part[p].w;
  }
  return c;
}

__device__ inline void scatter_add(float4 *w, int word, float scale, const Row &x) {
  EACH_PART if (p * WARP + lane() < WIDTH) {
    float4 *place = w + (long long)word * WIDTH + p * WARP + lane();
    const float4 change = make_float4(scale * x.part[p].x, scale * x.part[p].y, scale * x.part[p].z, scale * x.part[p].w);
#if __CUDA_ARCH__ >= 900
    atomicAdd(place, change);
#else
    atomicAdd(&place->x, change.x), atomicAdd(&place->y, change.y);
    atomicAdd(&place->z, change.z), atomicAdd(&place->w, change.w);
#endif
  }
}

__device__ inline float dot(const Row &a, const Row &b) {
  float sum = 0;
  EACH_PART sum += a.part[p].x * b.part[p].x + a.part[p].y * b.part[p].y + a.part[p].z * b.part[p].z + a.part[p].w * b.part[p].w;
  for (int distance = WARP / 2; distance; distance /= 2) sum += __shfl_xor_sync(ALL, sum, distance);
  return sum;
}

__device__ inline void update_context(const Weights &w, int word, const Row &step) {
  if (!FREEZE || !w.frozen[word]) scatter_add(w.in, word, CONTEXT_RATE * w.rates[word], step);
}

// Score h, step the output rows, and add to dh. outs[0] is the target, and the rest are negatives. Returns the loss.
__device__ inline float learn_outputs(const Weights &w, const Row &h, const int *outs, float rate, Row &dh) {
  float loss = 0;
  for (int first = 0; first <= NEGATIVES; first += GROUP) {
    Row rows[GROUP];
#pragma unroll
    for (int g = 0; g < GROUP; g++) if (first + g <= NEGATIVES) rows[g] = load(w.out, outs[first + g]);
    __syncwarp();
#pragma unroll
    for (int g = 0; g < GROUP; g++) {
      const int k = first + g;
      if (k > NEGATIVES || (k && outs[k] == outs[0])) continue;
      // fminf turns NaN into the largest score, so that it shows in the loss.
      const float score = dot(h, rows[g]) + (TIED ? w.rates[w.words + outs[k]] : 0.0f);
      const float sign = k ? 1.0f : -1.0f, odds = __expf(fmaxf(fminf(sign * score, 30.0f), -30.0f));
      const float gain = __fdividef(-sign * rate * odds, 1 + odds);
      loss += __logf(1 + odds);
      add(dh, gain, rows[g]);
      if (!FREEZE || !w.frozen[w.words + outs[k]]) scatter_add(w.out, outs[k], gain * w.rates[outs[k]], h);
    }
  }
  return loss;
}

// One example with a flat context: words[low..high), counted as if words[centre] were not there. Returns its loss.
__device__ inline float learn(const Weights &w, const int *words, int centre, int low, int high, const int *outs, float rate) {
  Row h = {}, dh = {};
  const float share = 1.0f / (high - low);
  for (int c = low; c < high; c++) add(h, share, load(w.in, words[c + (c >= centre)]));
  const float loss = learn_outputs(w, h, outs, rate, dh);
  for (int c = low; c < high; c++) update_context(w, words[c + (c >= centre)], dh);
  return loss;
}

// OrderedCBOW.forward: each target's h goes to its row of `hidden`. A running sum from each end gives them all.
__device__ inline void mean_of_contexts(const Weights &w, const float4 *fading, const int *words, Stretch s, float4 *hidden) {
  const Row fade = load(fading, FADE);
  Row gain = load(fading, LEFT), sum = {};
  for (int at = s.low; at <= s.last; at++) {
    if (at >= s.first) store(hidden, at - s.first, times_plus(gain, sum, Row{}));
    sum = times_plus(fade, sum, load(w.in, words[at]));
  }
  gain = load(fading, RIGHT), sum = Row{};
  for (int at = s.high; at >= s.first; at--) {
    if (at <= s.last) {
      const float total = (2 - powf(WIDE_FADE, at - s.low) - powf(WIDE_FADE, s.high - at)) / (1 - WIDE_FADE);
      Row h = {};
      add(h, 1 / total, times_plus(gain, sum, load(hidden, at - s.first)));
      store(hidden, at - s.first, h);
    }
    sum = times_plus(fade, sum, load(w.in, words[at]));
  }
}

// OrderedCBOW.step, from each target's dh in `hidden`. A word is on the right of the targets that come before it.
__device__ inline void update_contexts(const Weights &w, const float4 *fading, const int *words, Stretch s, const float4 *hidden) {
  const Row fade = load(fading, FADE);
  Row gain = load(fading, RIGHT), sum = {};
  for (int at = s.first; at < s.high; at++) {
    sum = times_plus(fade, sum, at <= s.last ? load(hidden, at - s.first) : Row{});
    update_context(w, words[at + 1], times_plus(gain, sum, Row{}));
  }
  gain = load(fading, LEFT), sum = Row{};
  for (int at = s.last; at > s.low; at--) {
    sum = times_plus(fade, sum, at >= s.first ? load(hidden, at - s.first) : Row{});
    update_context(w, words[at - 1], times_plus(gain, sum, Row{}));
  }
}

// SwappedSides, for each target's row of `hidden`. A lane moves numbers that others hold, so all wait before and after.
__device__ inline void swap_sides(Stretch s, float4 *hidden) {
  __syncwarp();
  for (int at = 0; at <= s.last - s.first; at++) {
    float *row = (float *)(hidden + at * WIDTH);
    for (int d = lane(); d < SWAPPED; d += WARP) {
      const float left = row[d];
      row[d] = row[d + SWAPPED], row[d + SWAPPED] = left;
    }
  }
  __syncwarp();
}

// The last target of the stretch that starts at `first`. A word's steps in one stretch add up, unchecked by each other,
// so it ends early where a word repeats much. With tied weights, those as a target count too, so they get no allowance.
__device__ inline int end_of_stretch(const Weights &w, const int *words, int first, int stop, float rate) {
  int last = first;
  for (; last + 1 < min(stop, first + STRETCH); last++) {
    const int word = words[last + 1];
    int times = 1;
    for (int at = first; at <= last; at += WARP) times += __popc(__ballot_sync(ALL, at + lane() <= last && words[at + lane()] == word));
    if (times > 1 && times * rate * w.rates[word] * 2 / (1 - WIDE_FADE) > MOST_STEPS) break;
  }
  return last;
}

// Put the target and fresh negatives in `outs`, by the numbers of the stream from `used` on.
__device__ inline void draw_outputs(int target, const unsigned *alias, int vocabulary, u64 stream, u64 &used, int *outs) {
  __syncwarp();
  for (int k = lane(); k <= NEGATIVES; k += WARP) {
    const u64 bits = random_bits(stream, used + k), slot = (bits >> 32) * vocabulary >> 32;
    outs[k] = k == 0 ? target : (bits & 0x7FFFFFFF) < alias[2 * slot] ? (int)slot : (int)alias[2 * slot + 1];
  }
  __syncwarp();
  used += NEGATIVES + 1;
}

// Subsample ids[from], ids[from + step], ... into out[0], out[step], ..., and return how many stayed.
// It stops after `span` ids, after `most` have stayed, or, if `one_line`, before the first END.
__device__ inline int subsample(const int *ids, long long from, int step, long long span, int most, bool one_line,
                                const unsigned *keep, u64 seed, int *out) {
  const unsigned before_me = (1u << lane()) - 1;
  int count = 0;
  for (long long done = 0; done < span && count < most; done += WARP) {
    const long long at = from + step * (done + lane());
    const bool inside = done + lane() < span;
    const int word = inside ? ids[at] : END;
    const unsigned ends = one_line ? __ballot_sync(ALL, word == END) : 0;
    const bool stays = inside && !(ends & (before_me | 1u << lane())) && random_bits(seed, at) >> 33 < keep[word + 1];
    const unsigned staying = __ballot_sync(ALL, stays);
    const int place = count + __popc(staying & before_me);
    if (stays && place < most) out[step * place] = word;
    count += __popc(staying);
    if (ends) break;
  }
  return count < most ? count : most;
}

extern "C" __global__ void __launch_bounds__(BLOCK_WARPS * WARP)
train_pieces(float4 *w_in, float4 *w_out, const unsigned char *frozen, const float *word_rates, int vocabulary,
             const float4 *fading, const unsigned *keep, const unsigned *alias, const int *ids, long long size,
             const long long *pieces, const float *rates, int piece_count, u64 seed, int warps, int *room,
             float4 *all_hidden, int *next, double *totals) {
  __shared__ int drawn[BLOCK_WARPS][NEGATIVES + 1];
  const int warp = blockIdx.x * BLOCK_WARPS + threadIdx.x / WARP;
  if (warp >= warps) return;
  const Weights w = {w_in, w_out, frozen, word_rates, vocabulary};
  int *outs = drawn[threadIdx.x / WARP];
  int *words = room + (long long)warp * (PIECE + 2 * WINDOW) + WINDOW;  // with a margin on both sides
  double loss = 0;
  long long examples = 0;

  for (;;) {
    const int piece = __shfl_sync(ALL, lane() ? 0 : atomicAdd(next, 1), 0);
    if (piece >= piece_count) break;
    const long long start = pieces[2 * piece], stop = pieces[2 * piece + 1];
    const float rate = rates[piece];
    __syncwarp();
    const int count = subsample(ids, start, 1, stop - start, PIECE, false, keep, seed, words);
    int line_start = -subsample(ids, start - 1, -1, start, WINDOW, true, keep, seed, words - 1), line_stop = 0;
    const int last = count + subsample(ids, stop, 1, size - stop, WINDOW, true, keep, seed, words + count);
    __syncwarp();

    const u64 stream = random_bits(~seed, piece);
    u64 used = 0;
    for (int centre = 0; centre < count; centre++) {
      const int target = words[centre];
      if (target == END) { line_start = line_stop = centre + 1; continue; }
      while (line_stop < last && line_stop < centre + STRETCH + WINDOW && words[line_stop] != END) line_stop++;
      if (ORDERED) {
        if (line_stop - line_start < 2) continue;
        float4 *hidden = all_hidden + (long long)warp * STRETCH * WIDTH;
        const int end = end_of_stretch(w, words, centre, min(line_stop, count), rate);
        const Stretch s = {max(line_start, centre - WINDOW), centre, end, min(line_stop - 1, end + WINDOW)};
        mean_of_contexts(w, fading, words, s, hidden);
        if (SWAPPED) swap_sides(s, hidden);
        for (int at = s.first; at <= s.last; at++, examples++) {
          Row dh = {};
          draw_outputs(words[at], alias, vocabulary, stream, used, outs);
          loss += learn_outputs(w, load(hidden, at - s.first), outs, rate, dh);
          store(hidden, at - s.first, dh);
        }
        if (SWAPPED) swap_sides(s, hidden);
        update_contexts(w, fading, words, s, hidden);
        centre = end;
        continue;
      }
      const int radius = 1 + (int)((random_bits(stream, used++) >> 32) * WINDOW >> 32);
      const int high = min(line_stop - 1, centre + radius);
      for (int low = max(line_start, centre - radius); low < high; low = SKIPGRAM ? low + 1 : high) {
        draw_outputs(target, alias, vocabulary, stream, used, outs);
        loss += learn(w, words, centre, low, SKIPGRAM ? low + 1 : high, outs, rate);
        examples++;
      }
    }
  }
  if (lane() == 0) atomicAdd(totals, loss), atomicAdd(totals + 1, (double)examples);
}

// One warp trains one given example, for the tests against the layers.
extern "C" __global__ void train_example(float4 *w_in, float4 *w_out, const unsigned char *frozen, const float *word_rates,
                                         int vocabulary, const int *contexts, int count, const int *outs, float rate,
                                         double *totals) {
  const Weights w = {w_in, w_out, frozen, word_rates, vocabulary};
  const float loss = learn(w, contexts, count, 0, count, outs, rate);
  if (lane() == 0) totals[0] = loss;
}
