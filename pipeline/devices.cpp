#include "pipeline/devices.hpp"

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "cuda/runtime/device.hpp"

namespace clearslice {

DeviceChoice parse_device(std::string_view argument) {
  const std::string text = normalize_keyword(argument);
  if (text == "auto") return {};
  if (text == "cpu") return {DeviceChoice::Kind::cpu};
  if (text == "cuda") return {DeviceChoice::Kind::cuda};
  if (text.starts_with("cuda:")) {
    if (const int index = parse_integer(text.substr(5)); index >= 0) return {DeviceChoice::Kind::cuda, index};
  }
  throw UsageError("'{}' is not auto, cpu, cuda or cuda:N", argument);
}

OpenedBackend open_backend(const DeviceChoice& choice, double cost) {
  constexpr double cuda_start_seconds = 0.25;
  const auto open_cpu = [](std::string reason) { return OpenedBackend{cpu::make_backend(), {}, std::move(reason)}; };
  if (choice.kind == DeviceChoice::Kind::cpu) return open_cpu("the CPU was asked for");
  const bool is_automatic = choice.kind == DeviceChoice::Kind::automatic;
  if (is_automatic && cost < cuda_start_seconds * get_thread_count()) {
    return open_cpu("the CPU finishes this before a GPU has started");
  }
  try {
    const int index = choice.cuda_index.value_or(0);
    return {cuda::make_backend(index), index};
  } catch (const DeviceError& error) {
    if (!is_automatic) throw;
    return {cpu::make_backend(), {}, error.what(), cuda::has_driver()};
  }
}

}  // namespace clearslice
