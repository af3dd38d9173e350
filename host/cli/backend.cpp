#include "host/cli/backend.hpp"

#include <utility>

#include "host/cli/terminal.hpp"
#include "host/runtime/driver.hpp"

namespace gbio::cli {
namespace {

// Ranks take one GPU each, in turn. A lone process takes all that are listed.
std::vector<Device> required_gpus(std::vector<int> ordinals, const LocalRank& rank, int threads) {
  if (const auto reason = why_no_gpu()) {
    throw DeviceError("a GPU is required, but there is no GPU to use: " + *reason);
  }
  if (ordinals.empty()) ordinals = {detail::first_supported_gpu(detail::driver(), rank.index)};
  if (rank.count > 1) ordinals = {ordinals[rank.index % ordinals.size()]};
  const int each = std::max(threads / static_cast<int>(ordinals.size()), 1);
  std::vector<Device> devices;
  devices.reserve(ordinals.size());
  for (const int ordinal : ordinals) devices.push_back(Device::gpu(ordinal).with_threads(each));
  return devices;
}

}  // namespace

void DeviceChoice::declare(Command command) {
  command.option("--backend", &backend, "Where to compute; auto takes what ends the job sooner")
      .one_of({"auto", "gpu", "cpu"});
  command.option("-t,--threads", &threads, "Host threads; 0 means all").range(0, 4096);
}

void DeviceChoice::declare_gpus(Command command) {
  command.option("--devices", &gpus, "GPUs to share the work, as in 0,1");
}

Placement::Placement(const DeviceChoice& choice, const LocalRank& rank)
    : threads_(Device::cpu(choice.threads != 0 ? choice.threads : rank.threads).threads()),
      chooser_(rank.index),
      used_(Device::cpu(threads_)) {
  if (choice.backend == "cpu") {
    if (!choice.gpus.empty()) throw InvalidArgument("--devices names GPUs, but --backend is cpu");
    fixed_ = {used_};
  } else if (choice.backend == "gpu" || !choice.gpus.empty()) {
    fixed_ = required_gpus(choice.gpus, rank, threads_);
    used_ = fixed_.front();
    first_context_ = std::async(std::launch::async | std::launch::deferred,
                                [gpu = used_] { return Context{gpu}; });
  } else {
    why_cpu_ = "no GPU would end this job sooner";
  }
}

bool Placement::prepare(const JobCost& cost) {
  return is_automatic() ? chooser_.prepare(cost, threads_) : fixed_[0].backend() == Backend::gpu;
}

std::vector<Device> Placement::devices_for(const JobCost& cost) {
  if (!is_automatic()) return fixed_;
  const detail::Chosen chosen = chooser_.choose(cost, threads_);
  if (chosen.device.backend() == Backend::gpu) used_ = chosen.device;
  if (!chosen.no_gpu.empty()) why_cpu_ = "no GPU: " + chosen.no_gpu;
  if (chosen.is_gpu_unusable && !std::exchange(has_warned_, true)) {
    warn("using the CPU, which is slower, since " + chosen.no_gpu);
  }
  return {chosen.device};
}

const Context& Placement::context_for(const JobCost& cost) {
  const Device device = devices_for(cost).front();
  if (first_context_.valid()) contexts_.emplace(device.ordinal(), first_context_.get());
  return contexts_.try_emplace(device.ordinal(), device).first->second;
}

void Placement::rule_out_gpus(const std::string& reason) {
  fixed_ = {Device::cpu(threads_)};
  why_cpu_ = "no GPU: " + reason;
}

std::string Placement::describe(const Device& device) const {
  if (device.backend() == Backend::gpu) {
    return detail::concat("GPU ", device.ordinal(), " (", gbio::describe(device).name, ")");
  }
  const std::string cpu = "the CPU, " + counted(device.threads(), "thread");
  return why_cpu_.empty() ? cpu : cpu + " (" + why_cpu_ + ")";
}

}  // namespace gbio::cli
