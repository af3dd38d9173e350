// A routine of your own. Its first run on a GPU tunes it, and later runs find the record.
#include <algorithm>
#include <gbio/buffer.hpp>
#include <gbio/error.hpp>
#include <gbio/tuner.hpp>
#include <iostream>

struct Bases {
  const char* in;
  char* out;
  std::int64_t n;
};

// Of A, C, G and T, the second bit tells the two pairs apart.
__host__ __device__ char complement(char base) { return base ^ (base & 2 ? 'C' ^ 'G' : 'A' ^ 'T'); }

__global__ void reverse_complement(Bases bases) {
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < bases.n; i += step)
    bases.out[i] = complement(bases.in[bases.n - 1 - i]);
}

struct ReverseComplement final : gbio::Routine {
  explicit ReverseComplement(const Bases& operands) : bases(operands) {}

  void validate() const override {
    if (bases.n < 0) throw gbio::InvalidArgument("reverse_complement: n is negative");
  }
  gbio::TuningKey classify() const override {
    return gbio::TuningKey{"reverse_complement", 1}.add_bucket("n", bases.n);
  }
  gbio::Params default_params(const gbio::DeviceInfo&) const override {
    return {{"threads", 256}, {"items", 1}};
  }
  std::vector<gbio::Params> variants(const gbio::DeviceInfo&) const override {
    std::vector<gbio::Params> all;
    for (const int threads : {128, 256, 512})
      for (const int items : {1, 4, 16}) all.push_back({{"threads", threads}, {"items", items}});
    return all;
  }
  void plan(const gbio::Params& params, gbio::Plan& plan) const override {
    const unsigned threads = params.at("threads");
    const unsigned blocks = bases.n / (threads * params.at("items")) + 1;
    plan.launch(reverse_complement, {{blocks}, {threads}}, bases);
  }
  void run_cpu(const gbio::Context&) const override {
    std::transform(bases.in, bases.in + bases.n, std::reverse_iterator{bases.out + bases.n},
                   complement);
  }

  Bases bases;
};

int main() {
  const gbio::Context ctx{gbio::Device::best()};
  const std::string sequence = std::string(1 << 25, 'A') + "GATTACA";
  gbio::Buffer<char> in{ctx, sequence}, out{ctx, in.size()};
  const ReverseComplement call{{in.data(), out.data(), in.size()}};

  const bool on_gpu = ctx.backend() == gbio::Backend::gpu;
  if (on_gpu && call.choose(ctx).origin == gbio::Origin::generic_default) {
    const gbio::TuneResult result = gbio::tune(ctx, call, {{out.data(), out.size()}});
    std::cout << "tuned: " << result.trials[0].seconds / result.best.seconds << "x the default\n";
  }
  call.run(ctx);
  std::cout << std::string(out.to_host().data(), 10) << " on " << ctx.info().name << '\n';
  const gbio::Choice choice = call.choose(ctx);
  if (on_gpu) std::cout << choice.params.text() << " (" << to_string(choice.origin) << ")\n";
}
