#pragma once

#include <cstddef>
#include <exception>
#include <format>
#include <string>
#include <string_view>
#include <utility>

namespace clearslice {

// The user action that resolves an error or a notice. Each front end phrases it in terms of its own controls.
struct Remedy {
  enum class Kind {
    none,
    allow_overwrite,
    describe_raw_layout,
    increase_memory_limit,  // `value` is a sufficient limit, such as "64M"
    reduce_radius,
    select_channel,
    separate_channels,
    set_axes,              // `value` is the suggested axis order, or empty
    set_output_directory,  // to process several inputs
    set_output_format,     // `value` is the suggested slice format
    set_output_type,       // `value` lists the suitable voxel types
    set_series,            // `value` lists the available series
    set_spacing,
  };

  Kind kind = Kind::none;
  std::string value;
};

// A failure that the user can act on. The message is one line without a final period, and states the cause.
class Error : public std::exception {
 public:
  template <class... Args>
  explicit Error(std::format_string<Args...> format, Args&&... args)
      : message_(format_message(format.get(), std::make_format_args(args...))) {}

  template <class... Args>
  Error(Remedy remedy, std::format_string<Args...> format, Args&&... args)
      : message_(format_message(format.get(), std::make_format_args(args...))), remedy_(std::move(remedy)) {}

  const char* what() const noexcept override { return message_.c_str(); }
  const Remedy& get_remedy() const { return remedy_; }

  // Prefixes the message with "`context`: ". Rethrowing the modified exception preserves its type and fields.
  void add_context(std::string_view context);

 private:
  static std::string format_message(std::string_view format, std::format_args args);

  std::string message_;
  Remedy remedy_;
};

// An invalid option or setting: exit code 2 on the command line.
class UsageError : public Error {
 public:
  using Error::Error;
};

// A GPU failure, including exhausted device memory. Host data is intact, so the work can be repeated on the CPU.
class DeviceError : public Error {
 public:
  using Error::Error;
};

// The smallest unit of work exceeds the memory limit.
class MemoryLimitError : public Error {
 public:
  // `subject` names the work, as in "this view".
  MemoryLimitError(std::string_view subject, std::size_t required_bytes);
};

class Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled") {}
};

// The message of any exception, with readable text for std::bad_alloc.
std::string get_error_message(const std::exception_ptr& exception);

// The remedy of an Error, and Kind::none for any other exception.
Remedy get_remedy(const std::exception_ptr& exception);

}  // namespace clearslice
