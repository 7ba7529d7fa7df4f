#include "api/call.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "core/base/clock.hpp"

namespace clearslice::api {
namespace {

std::string append_api_advice(const std::string& message, const Remedy& remedy) {
  const std::string value = remedy.value.empty() ? "" : " (" + remedy.value + ')';
  using enum Remedy::Kind;
  switch (remedy.kind) {
    case allow_overwrite: return message + "; set overwrite to replace it";
    case describe_raw_layout: return message + "; set raw_size and raw_type to read it as raw voxels";
    case reduce_radius: return message + "; lower sigma_space or radius";
    case separate_channels: return message + "; set channels to separate";
    case set_axes: return message + "; set the axes" + value;
    case set_output_type: return message + "; convert the array to another type" + value;
    case set_series: return message + "; set series" + value;
    case set_spacing: return message + "; set the spacing and its unit";
    default: return message;
  }
}

}  // namespace

void run_call(const Callbacks& callbacks, const std::function<void(const ProgressCallbacks&)>& work) {
  constexpr std::chrono::milliseconds report_interval(50);
  const std::thread::id caller = std::this_thread::get_id();
  Clock::time_point report_time = Clock::now() + report_interval;
  std::atomic<double> fraction = 0;
  std::atomic<bool> is_cancelled = false;
  std::exception_ptr callback_error;
  std::vector<std::string> notices;
  // The caller takes part in every parallel loop, so it polls regularly.
  const auto poll_caller = [&] {
    if (std::this_thread::get_id() == caller && callbacks.on_progress && !is_cancelled && Clock::now() >= report_time) {
      try {
        is_cancelled = !callbacks.on_progress(fraction);
      } catch (...) {
        callback_error = std::current_exception();
        is_cancelled = true;
      }
      report_time = Clock::now() + report_interval;
    }
    return is_cancelled.load();
  };
  try {
    work({poll_caller, [&](double value) { fraction = std::max(fraction.load(), value); },
          [&](const Diagnostic& notice) { notices.push_back(append_api_advice(notice.text, notice.remedy)); }});
  } catch (const clearslice::Cancelled&) {
    is_cancelled = true;
  } catch (const UsageError& error) {
    throw std::invalid_argument(append_api_advice(error.what(), error.get_remedy()));
  } catch (const DeviceError& error) {
    throw std::runtime_error(error.what());
  } catch (const Error& error) {
    throw FileError(append_api_advice(error.what(), error.get_remedy()));
  }
  if (callback_error) std::rethrow_exception(callback_error);
  if (is_cancelled) throw Cancelled();
  if (callbacks.on_notice) std::ranges::for_each(notices, callbacks.on_notice);
  if (callbacks.on_progress) callbacks.on_progress(1);
}

std::string to_option_key(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

}  // namespace clearslice::api
